"""Camera paths through a scene in the standard frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stylecli.geometry.camera import UP, Camera, looking
from stylecli.geometry.frame import nearest_rotation

# Motion is measured in scene depths moved and radians turned, which shift the picture alike.
SPEED = 0.25  # a second
_SAMPLES_A_PHOTO = 16
_SMOOTHING = (0.08, 0.3)  # the least and most motion over which the photos' jitter is evened out
_ZOOM = 1.1  # between photos, the frame's edges would otherwise leave what they cover
_RAMP = 0.15  # of a shot's time, for easing in and again for easing out
_STEEP = (0.8, 0.95)  # sine of the tilt, over which a view loses its horizon


@dataclass(frozen=True, eq=False)
class CameraPath:
    """A smooth curve of poses, sampled by the motion along it."""

    poses: np.ndarray  # (K, 13), as `pose_of` gives them
    aspect: float = np.inf  # a wider frame shows less height, not more width

    @staticmethod
    def among(cameras: Sequence[Camera], poses: np.ndarray) -> "CameraPath":
        """With the photos' usual lens."""
        usual, poses = usual_camera(cameras), poses.copy()
        poses[:, -1] = pose_of(usual)[-1] + np.log(_ZOOM)
        return CameraPath(poses, usual.size[0] / usual.size[1])

    @property
    def length(self) -> float:
        return float(travelled(self.poses)[-1])

    @property
    def closed(self) -> bool:
        return bool(np.allclose(self.poses[0], self.poses[-1], atol=1e-6))

    def cameras(self, motions: np.ndarray, size: tuple[int, int]) -> list[Camera]:
        return self.seeing(_resampled(self.poses, motions), size)

    def seeing(self, poses: np.ndarray, size: tuple[int, int]) -> list[Camera]:
        height = max(size[1], size[0] / self.aspect)
        return [
            Camera.centred(size, float(height * np.exp(p[-1])), _rotation(p), p[:3]) for p in poses
        ]

    def frames(self, count: int, size: tuple[int, int]) -> list[Camera]:
        """From end to end at even speed."""
        return self.cameras(np.linspace(0, self.length, count), size)

    def shot(self, count: int, size: tuple[int, int], loop: bool = False) -> list[Camera]:
        """Eased in and out. A loop goes round a closed path, and there and back on another."""
        if not loop:
            shares = _eased(np.linspace(0, 1, count)) if count > 1 else np.array([0.5])
        else:
            shares = np.arange(count) / count if self.closed else _eased(there_and_back(count))
        return self.cameras(shares * self.length, size)

    def part(self, start: float, end: float) -> "CameraPath":
        """Between those shares of its length."""
        motions = np.linspace(start, end, len(self.poses)) * self.length
        return replace(self, poses=_resampled(self.poses, motions))

    def reframed(self, zoom: float = 1.0, down: float = 0.0) -> "CameraPath":
        """With a level horizon, and tilted down by that many radians."""
        poses = self.poses.copy()
        for pose in poses:
            held = _rotation(pose)
            forward = held[2] + np.tan(down) * held[1]
            steep = np.interp(abs(held[2] @ UP), _STEEP, (0, 1))
            rotation = held if steep == 1 else steep * held + (1 - steep) * looking(forward)
            pose[3:] = [*rotation.ravel() / np.sqrt(2), pose[-1] + np.log(zoom)]
        return replace(self, poses=poses)


def there_and_back(count: int) -> np.ndarray:
    """Shares of the way for the frames of a loop: from 0 to 1, and back to just before 0."""
    return 1 - np.abs(1 - 2 * np.arange(count) / count)


def _eased(times: np.ndarray) -> np.ndarray:
    """The share of the way at each share of the time. Speed rises and falls as half a cosine."""
    nearest_end = np.minimum(times, 1 - times)
    ramp = np.minimum(nearest_end, _RAMP)
    way = nearest_end - ramp / 2 - _RAMP / (2 * np.pi) * np.sin(np.pi * ramp / _RAMP)
    return np.where(times < 0.5, way, 1 - _RAMP - way) / (1 - _RAMP)


def usual_camera(cameras: Sequence[Camera]) -> Camera:
    """One of the commonest size, and of the median zoom among those."""
    sizes = [camera.size for camera in cameras]
    size = max(sizes, key=sizes.count)
    alike = sorted((c for c in cameras if c.size == size), key=lambda c: c.mean_focal_px)
    return alike[len(alike) // 2]


def tour(cameras: Sequence[Camera]) -> CameraPath:
    """Through the photos' cameras, with their jitter evened out."""
    path = CameraPath.among(cameras, np.array([pose_of(camera) for camera in cameras]))
    poses = path.poses[_visiting_order(path.poses)]
    ways = travelled(poses)
    motions = np.linspace(0, ways[-1], _SAMPLES_A_PHOTO * len(poses))
    sigma = np.clip(0.8 * np.median(np.diff(ways)), *_SMOOTHING)
    return replace(path, poses=_smoothed(_resampled(poses, motions), sigma / max(motions[1], 1e-9)))


def viewpoints(cameras: Sequence[Camera]) -> list[Camera]:
    """The photos' cameras and some between them, which see what the photos leave hidden."""
    return [*cameras, *tour(cameras).frames(min(2 * len(cameras), 60), usual_camera(cameras).size)]


def pose_of(camera: Camera) -> np.ndarray:
    """Position, rotation and zoom as one vector, in which distance is motion."""
    zoom = np.log(camera.mean_focal_px / camera.size[1])
    return np.concatenate([camera.position, camera.rotation.ravel() / np.sqrt(2), [zoom]])


def _rotation(pose: np.ndarray) -> np.ndarray:
    return nearest_rotation(pose[3:12].reshape(3, 3))


def travelled(poses: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.linalg.norm(np.diff(poses, axis=0), axis=1).cumsum()])


def _resampled(poses: np.ndarray, motions: np.ndarray) -> np.ndarray:
    ways = travelled(poses)
    return np.column_stack([np.interp(motions, ways, column) for column in poses.T])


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
    if travelled(poses)[-1] < 1.3 * travelled(poses[shortest])[-1]:
        return np.arange(count)
    return shortest
