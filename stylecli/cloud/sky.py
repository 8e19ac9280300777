"""Continuing the sky behind what stands before it, where the camera's motion uncovers it."""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from stylecli.cloud.points import Source
from stylecli.depth.maps import AGREED, GUESSED, DepthMap
from stylecli.geometry.camera import UP
from stylecli.render.holes import fill_holes
from stylecli.render.rules import EMPTY, SKY_DEPTH, packed

_MIN_SKY = 0.05  # of a photo
_REACH = 0.35  # of its long side
_STEP = 4  # pixels between those that the sky is continued from


def skies(sources: list[Source]) -> list[Source]:
    """The photos as if they showed only sky. Elsewhere their depth is a guess, to be left out."""

    @lru_cache(4)
    def continued(number: int) -> tuple[np.ndarray, DepthMap]:
        source, coarse = sources[number], np.s_[::_STEP, ::_STEP]
        photo, found = source.colour(), source.depth().depth > SKY_DEPTH
        sky = ndimage.binary_erosion(found[coarse], border_value=1)
        colour, wanted = photo[coarse], np.zeros_like(sky)
        if sky.any():
            known = packed(colour) * sky[..., None]
            colour = fill_holes(known, np.where(sky, 1, EMPTY).astype(np.float32))[..., :3]
        if sky.mean() > _MIN_SKY:
            wanted = ndimage.distance_transform_edt(~sky) < _REACH * max(sky.shape)
            wanted &= source.camera.resized(sky.shape[::-1]).rays() @ UP > 0
        width, height = source.camera.size
        colour, wanted, sky = (
            small.repeat(_STEP, 0).repeat(_STEP, 1)[:height, :width]
            for small in (colour, wanted, sky)
        )
        colour = np.where((sky & found)[..., None], photo, colour)
        depth = np.full(wanted.shape, np.inf, np.float32)
        return colour, DepthMap(depth, np.where(wanted, AGREED, GUESSED).astype(np.uint8))

    return [
        Source(source.camera, lambda i=i: continued(i)[0], lambda i=i: continued(i)[1])  # type: ignore[misc]
        for i, source in enumerate(sources)
    ]
