"""Finding the sky, which stereo cannot measure and would glue to the rooflines."""

import numpy as np
from scipy import ndimage

from stylecli.geometry.camera import UP, Camera

_SMOOTH = 0.03  # the largest step between neighbouring pixels of open sky
_MAX_SOLID = 0.08  # share of a patch's inside that may have been measured as near
_MIN_AREA = 0.008


def _largest(difference: np.ndarray) -> np.ndarray:
    """Over the three channels. `max` along so short an axis is ten times slower."""
    red, green, blue = np.moveaxis(np.abs(difference), -1, 0)
    return np.maximum(np.maximum(red, green), blue)


def find_sky(colour: np.ndarray, camera: Camera, solid: np.ndarray, far: np.ndarray) -> np.ndarray:
    """(H, W) mask. `solid` and `far` are where stereo found texture near, and at infinity.

    Sky is a smooth patch above the horizon, blue or white, that reaches the top of the frame and
    has no measured surface inside it. Gaps between branches then join it by their colour.
    """
    red, green, blue = np.moveaxis(colour, -1, 0)
    rays = camera.rays()
    above = rays @ UP.astype(np.float32) > -0.03 * np.linalg.norm(rays, axis=-1)
    clear = (blue > red + 0.08) & (blue > green - 0.02) & (blue > 0.4)
    bright = max(0.6, 0.85 * float(np.quantile(colour[::4, ::4, 2], 0.99)))
    overcast = (blue > bright) & (blue > red - 0.04) & (blue > green - 0.04)
    possible = above & (clear | overcast | (far & (blue > red) & (blue > 0.4)))
    steps = [_largest(np.diff(colour, axis=a, append=colour.take([-1], a))) for a in (0, 1)]
    labels, count = ndimage.label(possible & ((np.maximum(*steps) < _SMOOTH) | far))

    inside = ndimage.minimum_filter(labels > 0, 7)
    area = np.bincount(labels.ravel(), minlength=count + 1)
    inner = np.bincount(labels[inside], minlength=count + 1)
    hollow = np.bincount(labels[inside & solid], minlength=count + 1) <= _MAX_SOLID * inner
    open_sky = np.zeros(count + 1, bool)
    open_sky[labels[:3]] = True
    open_sky &= hollow & (area > _MIN_AREA * labels.size) & (inner > 0.3 * area)
    open_sky[0] = False
    sky = open_sky[labels]
    if not sky.any():
        return sky

    distance, (rows, columns) = ndimage.distance_transform_edt(~sky, return_indices=True)
    unlike = _largest(colour - colour[rows, columns])
    alike = np.bincount(labels[unlike < 0.04], minlength=count + 1) > 0.7 * area
    measured = np.bincount(labels[solid], minlength=count + 1)
    gaps = alike & hollow & (measured < 0.5 * area)
    gaps[0] = False
    fringe = (distance <= 3) & (unlike < 0.1)
    sky = sky | gaps[labels] | fringe
    # What the sky surrounds on every side, and looks like, is the edge of a cloud.
    islands, count = ndimage.label(~sky)
    earthly = np.bincount(islands[~possible], minlength=count + 1)
    return sky | (earthly < 0.3 * np.bincount(islands.ravel()))[islands]
