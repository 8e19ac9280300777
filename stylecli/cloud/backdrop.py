"""A last resort for what one photo alone shows, once its guessed depth has been refuted.

That is mostly background beside a silhouette. Somewhat too far, it still looks right in passing,
and far better than the blur of a filled hole.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from stylecli.cloud.points import Cloud, Source
from stylecli.depth.maps import AGREED, GUESSED, DepthMap
from stylecli.render.fast import FastSplatter
from stylecli.render.rules import EMPTY

_FARTHER = 2.0
_WIDTH_PX = 9  # narrower holes are filled well enough when a frame is drawn


def backdrops(cloud: Cloud, sources: list[Source]) -> list[Source]:
    """The photos with depth only where the cloud leaves them bare, and that farther away."""
    splatter = FastSplatter(cloud.xyz, cloud.spacing)

    def depth(source: Source) -> DepthMap:
        bare = splatter.map(source.camera).depth >= EMPTY
        wide = ndimage.maximum_filter(ndimage.minimum_filter(bare, _WIDTH_PX), 2 * _WIDTH_PX)
        confidence = np.where(bare & wide, AGREED, GUESSED).astype(np.uint8)
        return DepthMap(source.depth().depth * _FARTHER, confidence)

    return [replace(source, depth=partial(depth, source)) for source in sources]
