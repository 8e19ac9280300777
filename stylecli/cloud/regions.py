"""Parts of the cloud, as each point's membership from 0 to 1."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from stylecli.cloud.points import Cloud, nearest
from stylecli.geometry.camera import Camera
from stylecli.render.fast import FastSplatter
from stylecli.render.rules import point_means

_SOFT_EDGE = 0.08  # of the distance at which near turns to far
_SLOPPY = 0.015  # of a photo's long side: how far a drawn outline may stray


def nearness(cloud: Cloud, cameras: list[Camera]) -> np.ndarray:
    """Split at the distance from the cameras that best parts the surfaces in two (Otsu)."""
    distance = KDTree([camera.position for camera in cameras]).query(cloud.xyz, workers=-1)[0]
    logs = np.log(distance + 1e-6)
    ranked = np.quantile(logs[~cloud.sky], np.linspace(0.01, 0.99, 200))
    nearer = np.arange(1, len(ranked))
    between = np.cumsum(ranked - ranked.mean())[:-1] ** 2 / (nearer * (len(ranked) - nearer))
    split = ranked[between.argmax() :][:2].mean()
    return np.clip(0.5 + (split - logs) / _SOFT_EDGE, 0, 1).astype(np.float32)


def lifted(cloud: Cloud, camera: Camera, mask: np.ndarray) -> np.ndarray:
    """From an 8-bit mask on one photo. What the photo hides joins the nearest thing it shows."""
    # Background that a loose outline takes in must not spread to all that the object hides.
    core = ndimage.minimum_filter(mask, round(2 * _SLOPPY * max(camera.size)) + 1)
    view = FastSplatter(cloud.xyz, cloud.spacing).map(camera)
    seen, means, _ = point_means(view, np.dstack([mask, core]))
    shares = np.full(len(cloud), -1, np.float32)
    shares[seen] = means[:, 0]
    hidden = np.flatnonzero(shares < 0)
    clear = np.flatnonzero((means[:, 1] > 0.5) | (means[:, 0] < 0.5))[::3]
    if not (means[clear, 1] > 0.5).any():  # a thin object has no core
        clear = np.arange(len(seen))
    shares[hidden] = means[clear, 0][nearest(cloud.xyz[seen[clear]], cloud.xyz[hidden])]
    return shares.clip(0, 1)
