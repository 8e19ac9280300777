"""From photos with depth to one clean, coloured cloud."""

from dataclasses import replace

import numpy as np

from stylecli.cloud.colours import fit_colours
from stylecli.cloud.fuse import fuse
from stylecli.cloud.points import Cloud, Source
from stylecli.cloud.prune import prune

_TRIAL_STRIDE = 6.0


def build(sources: list[Source], max_points: int) -> Cloud:
    order = _spread_order(len(sources))
    stride = 1.0
    if sum(np.prod(source.camera.size) for source in sources) > 4 * max_points:
        trial = fuse(None, sources, order, _TRIAL_STRIDE, guesses=True)
        stride = max(1.0, _TRIAL_STRIDE * (1.1 * len(trial) / max_points) ** 0.5)
    while True:
        # Confirmed depth comes first, so that a guess never takes a measured surface's place.
        cloud = prune(fuse(None, sources, order, stride, guesses=False), sources)
        cloud = prune(fuse(cloud, sources, order, stride, guesses=True), sources)
        if len(cloud) <= max_points:
            return replace(cloud, rgb=fit_colours(cloud, sources))
        stride *= 1.05 * (len(cloud) / max_points) ** 0.5


def _spread_order(count: int) -> list[int]:
    """The middle photo, then ever finer between: few photos give large patches, not slivers."""
    order, ranges = [], [(0, count)]
    for start, end in ranges:  # breadth first: the list grows as it is walked
        if start < end:
            order.append(middle := (start + end) // 2)
            ranges += [(start, middle), (middle + 1, end)]
    return order
