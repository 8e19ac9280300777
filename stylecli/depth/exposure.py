"""Evening out exposure and white balance, from the colours of points that photos share."""

import numpy as np

from stylecli.geometry.sparse import SparseScene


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
    """An 8-bit photo as float32 at the common exposure.

    Clipped highlights say nothing of how bright they were, so they are not darkened.
    """
    levels = np.linspace(0, 1, 256)[:, None]
    shoulder = np.clip((levels - 0.8) / 0.2, 0, 1) ** 2
    table = np.minimum(levels * (gain + np.maximum(1 - gain, 0) * shoulder), 1).astype(np.float32)
    return np.stack([table[:, c][picture[..., c]] for c in range(3)], axis=-1)
