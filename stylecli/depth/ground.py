"""The ground plane. Cameras see it at too grazing an angle for stereo to find it unaided."""

import numpy as np

from stylecli.geometry.camera import UP, Camera

_TRIALS = 300
_MAX_TILT = np.cos(np.radians(12))
_ON_PLANE = 0.004  # share of a point's distance from its camera
_MIN_SHARE = 0.1  # of the points below the cameras
_MAX_BENEATH = 0.25  # points under the plane for each one on it: more, and it is a table


def find_ground(
    xyz: np.ndarray, seen_from: np.ndarray, likely: np.ndarray | None = None
) -> np.ndarray | None:
    """(4,) with n·p + d the height of p, from (N, 3) points and their cameras' positions.

    The `likely` plane is kept unless another fits much better.
    """
    below = (xyz - seen_from) @ UP < 0
    xyz, seen_from = xyz[below], seen_from[below]
    if len(xyz) < 100:
        return None

    distance = np.linalg.norm(xyz - seen_from, axis=1)

    scaled = (np.column_stack([xyz, np.ones(len(xyz))]) / distance[:, None]).T.astype(np.float32)

    def merits(planes: np.ndarray) -> np.ndarray:
        heights = planes.astype(np.float32) @ scaled
        on, beneath = (abs(heights) < _ON_PLANE).mean(1), (heights < -5 * _ON_PLANE).mean(1)
        return np.where(planes[:, :3] @ UP > _MAX_TILT, on - beneath / _MAX_BENEATH, -1)

    lowest = np.argsort((xyz - seen_from) @ UP / distance)[: len(xyz) // 2]
    planes = _through(xyz[np.random.default_rng(0).choice(lowest, (_TRIALS, 3))])
    if likely is not None and merits(likely[None])[0] > 0.5 * max(merits(planes).max(), 0):
        return likely
    for _ in range(3):
        found = merits(planes)
        if found.max() < _MIN_SHARE:
            return None
        best = planes[found.argmax()]
        planes = np.vstack([best, _through(xyz[None, abs(best @ scaled) < _ON_PLANE])])
    return best


def _through(groups: np.ndarray) -> np.ndarray:
    """(K, 4) upward planes that fit K groups of points."""
    centres = groups.mean(1)
    normals = np.linalg.svd(groups - centres[:, None], full_matrices=False)[2][:, 2]
    normals = normals * np.where(normals @ UP > 0, 1, -1)[:, None]
    return np.column_stack([normals, -np.sum(normals * centres, axis=1)])


def shared(grounds: list[np.ndarray | None], cameras: list[Camera]) -> list[np.ndarray | None]:
    """Where most photos found a ground, the others stand as high above it as their nearest does."""
    found = [(g, c.position) for g, c in zip(grounds, cameras, strict=True) if g is not None]
    if 2 * len(found) < len(grounds):
        return grounds

    def borrowed(position: np.ndarray) -> np.ndarray:
        plane, there = min(found, key=lambda pair: float(np.linalg.norm(pair[1] - position)))
        return np.append(plane[:3], plane[3] + plane[:3] @ (there - position))

    return [borrowed(c.position) if g is None else g for g, c in zip(grounds, cameras, strict=True)]


def ground_in_view(ground: np.ndarray | None, camera: Camera) -> np.ndarray:
    """(3,) such that the ground's inverse depth at pixel index (x, y) is its dot with (x, y, 1)."""
    if ground is None or (height := ground[:3] @ camera.position + ground[3]) < 1e-4:
        return np.zeros(3, np.float32)
    a, b, c = -ground[:3] @ camera.rotation.T @ np.linalg.inv(camera.intrinsics) / height
    return np.array([a, b, c + (a + b) / 2], np.float32)
