"""Evening out exposure and white balance, from the colours of points that photos share."""

import numpy as np

from stylecli.geometry.sparse import SparseScene
from stylecli.hardware.kernels import kernel

_SHOULDER = 6  # the higher, the nearer to white a gain starts to fade


def exposure_gains(scene: SparseScene) -> np.ndarray:
    """(photos, 3) factors that bring each photo's sRGB values to the median photo's exposure."""
    photo = np.concatenate([np.full(len(s.points), i) for i, s in enumerate(scene.sightings)])
    point = np.concatenate([s.points for s in scene.sightings])
    colours = np.concatenate([s.colours for s in scene.sightings])
    usable = (colours.max(1) < 0.96) & (colours.min(1) > 0.04)
    photo, point, logs = photo[usable], point[usable], np.log(colours[usable])

    def means(
        groups: np.ndarray, count: int, values: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        sums = [np.bincount(groups, weights * values[:, c], count) for c in range(3)]
        return np.stack(sums, axis=1) / (np.bincount(groups, weights, count)[:, None] + 1e-6)

    # log colour = the point's own + the photo's exposure, solved by turns with robust weights.
    exposure = np.zeros((len(scene.sightings), 3))
    weights = np.ones(len(photo))
    for _ in range(60):
        own = means(point, len(scene.xyz), logs - exposure[photo], weights)
        exposure = means(photo, len(exposure), logs - own[point], weights)
        misfit = np.square(logs - own[point] - exposure[photo]).mean(1)
        weights = 1 / (1 + misfit / 0.1**2)
    return np.exp(np.median(exposure, axis=0) - exposure)


def exposed(picture: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """An 8-bit picture times `gain`, as float32. The gain's reciprocal undoes it.

    White stays white: a clipped highlight says nothing of how bright it was.
    """
    levels = np.linspace(0, 1, 256)[:, None]
    curves = levels * gain / (1 + (gain**_SHOULDER - 1) * levels**_SHOULDER) ** (1 / _SHOULDER)
    return _looked_up(picture, curves.astype(np.float32))


def gain_between(gains: dict[int, np.ndarray], number: int) -> np.ndarray:
    """For a photo whose pixels may not be read: from the photos taken before and after it."""
    logs = np.log(list(gains.values()))
    return np.exp([np.interp(number, list(gains), channel) for channel in logs.T])


@kernel
def _looked_up(picture: np.ndarray, table: np.ndarray) -> np.ndarray:
    result = np.empty(picture.shape, np.float32)
    for y in range(picture.shape[0]):
        for x in range(picture.shape[1]):
            for c in range(3):
                result[y, x, c] = table[picture[y, x, c], c]
    return result
