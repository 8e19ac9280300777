"""Camera paths through a scene in the standard frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stylecli.geometry.camera import Camera
from stylecli.geometry.frame import nearest_rotation

# Motion is measured in scene depths moved and radians turned, which shift the picture alike.
SPEED = 0.25  # a second
_SAMPLES_A_PHOTO = 16
_SMOOTHING = (0.08, 0.3)  # the least and most motion over which the photos' jitter is evened out
_ZOOM = 1.1  # between photos, the frame's edges would otherwise leave what they cover


@dataclass(frozen=True, eq=False)
class CameraPath:
    """A smooth curve of poses, sampled by the motion along it."""

    poses: np.ndarray  # (K, 12), as `_pose` gives them
    focal: float  # in units of the photos' height
    aspect: float  # of the photos

    @property
    def length(self) -> float:
        return float(_travelled(self.poses)[-1])

    def cameras(self, motions: np.ndarray, size: tuple[int, int]) -> list[Camera]:
        """A frame of another shape shows a part of the photos' view, never more than it."""
        focal_px = self.focal * max(size[1], size[0] / self.aspect)
        return [
            Camera.centred(size, focal_px, nearest_rotation(pose[3:].reshape(3, 3)), pose[:3])
            for pose in _resampled(self.poses, motions)
        ]

    def frames(self, count: int, size: tuple[int, int]) -> list[Camera]:
        """From end to end at even speed."""
        return self.cameras(np.linspace(0, self.length, count), size)


def usual_camera(cameras: Sequence[Camera]) -> Camera:
    """One of the commonest size, and of the median zoom among those."""
    sizes = [camera.size for camera in cameras]
    size = max(sizes, key=sizes.count)
    alike = sorted((c for c in cameras if c.size == size), key=lambda c: c.mean_focal_px)
    return alike[len(alike) // 2]


def tour(cameras: Sequence[Camera]) -> CameraPath:
    poses = np.array([_pose(camera) for camera in cameras])
    poses = poses[_visiting_order(poses)]
    travelled = _travelled(poses)
    motions = np.linspace(0, travelled[-1], _SAMPLES_A_PHOTO * len(poses))
    sigma = np.clip(0.8 * np.median(np.diff(travelled)), *_SMOOTHING)
    smooth = _smoothed(_resampled(poses, motions), sigma / max(motions[1], 1e-9))
    usual = usual_camera(cameras)
    width, height = usual.size
    return CameraPath(smooth, _ZOOM * usual.mean_focal_px / height, width / height)


def viewpoints(cameras: Sequence[Camera]) -> list[Camera]:
    """The photos' cameras and some between them, which see what the photos leave hidden."""
    return [*cameras, *tour(cameras).frames(min(2 * len(cameras), 60), usual_camera(cameras).size)]


def _pose(camera: Camera) -> np.ndarray:
    """Position and rotation as one vector, in which distance is motion."""
    return np.concatenate([camera.position, camera.rotation.ravel() / np.sqrt(2)])


def _travelled(poses: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.linalg.norm(np.diff(poses, axis=0), axis=1).cumsum()])


def _resampled(poses: np.ndarray, motions: np.ndarray) -> np.ndarray:
    travelled = _travelled(poses)
    return np.column_stack([np.interp(motions, travelled, column) for column in poses.T])


def _smoothed(poses: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian filter that keeps both ends in place."""
    reach = min(int(3 * sigma) + 1, len(poses) - 1)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    padded = np.pad(poses, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    return np.column_stack([np.convolve(c, weights / weights.sum(), "valid") for c in padded.T])


def _visiting_order(poses: np.ndarray) -> np.ndarray:
    """Name order, which the photographer walked, unless a much shorter way shows it was not."""
    count = len(poses)
    squares = np.square(poses).sum(1)
    distance = np.zeros((count + 1, count + 1))  # the last is a free start and end
    distance[:count, :count] = np.sqrt(np.abs(squares[:, None] + squares - 2 * poses @ poses.T))
    order = np.array([count, *range(count), count])
    improved = True
    while improved:  # 2-opt: reverse whichever stretch shortens the way most
        improved = False
        for i in range(1, count):
            before, first, last, after = order[i - 1], order[i], order[i:-1], order[i + 1 :]
            saved = distance[before, first] + distance[last, after]
            saved -= distance[before, last] + distance[first, after]
            if saved.max() > 1e-6:
                end = i + int(saved.argmax()) + 1
                order[i:end] = order[i:end][::-1].copy()
                improved = True
    shortest = order[1:-1]
    if _travelled(poses)[-1] < 1.3 * _travelled(poses[shortest])[-1]:
        return np.arange(count)
    return shortest
