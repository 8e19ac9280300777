"""An orbit, a spiral and a way through keyframes, and which move suits a capture."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from stylecli.geometry.camera import Camera, looking
from stylecli.geometry.paths import CameraPath, pose_of, travelled

_POSES = 241
_AIMED = np.radians(22)  # a photo is of the subject if that is this near its axis
_LEAST_ARC = np.radians(8)
_WORTH_AN_ORBIT = np.radians(45)
_BRIDGED = np.radians(40)  # the widest gap between photos that an orbit crosses
_TOGETHER = 0.45  # of motion: photos this near one another face the same scene


def suited(cameras: Sequence[Camera]) -> str:
    """`spiral` if the photos face forward, `orbit` if they go around a subject, or `tour`."""
    if len(group := _together(cameras)) >= 0.9 * len(cameras):
        across, down = _reach(group)[:2]
        return "spiral" if down > 0.2 * across else "tour"
    subject, aimed = _subject(cameras)
    angles, _ = _around(subject, aimed)
    around = len(aimed) >= 0.85 * len(cameras) and np.ptp(angles) > _WORTH_AN_ORBIT
    return "orbit" if around and np.diff(np.sort(angles)).max() < _BRIDGED else "tour"


def orbit(cameras: Sequence[Camera]) -> CameraPath:
    """Around the subject, as far as the photos go, at their distance and height."""
    subject, aimed = _subject(cameras)
    angles, closed = _around(subject, aimed)
    half = np.pi if closed else max(np.ptp(angles), _LEAST_ARC) / 2
    turns = np.linspace(-half, half, _POSES) + (angles.min() + angles.max()) / 2
    offsets = np.array([camera.position for camera in aimed]) - subject
    distances = np.linalg.norm(offsets, axis=1, keepdims=True)
    aims = offsets + distances * [camera.rotation[2] for camera in aimed]
    width = max(half / 4, np.radians(10))
    closeness = (np.cos(turns[:, None] - angles) - 1) / width**2
    weights = np.exp(closeness - closeness.max(1, keepdims=True))
    weights *= distances.T**4  # close-ups would draw the orbit in until it cuts the subject
    weights /= weights.sum(1, keepdims=True)
    radius = weights @ np.hypot(offsets[:, 0], offsets[:, 2])
    at = np.column_stack([radius * np.sin(turns), weights @ offsets[:, 1], -radius * np.cos(turns)])
    return _looking_at(cameras, subject + at, subject + weights @ aims)


def spiral(cameras: Sequence[Camera]) -> CameraPath:
    """A closed sway among photos that face one way, towards the scene and back."""
    group = _together(cameras)
    centre, axes = _middle(group)
    turns = np.linspace(0, 2 * np.pi, _POSES)
    sway = np.column_stack([np.cos(turns), np.sin(turns), np.sin(2 * turns)])
    reach = np.maximum(_reach(group), [0.04, 0.015, 0.01])
    reach[2] = min(reach[2], reach[0] / 2)
    positions = centre + (sway * reach) @ axes
    # People turn to the subject as they step aside. The spiral turns by as much as they did.
    aside, turned = (
        np.array([(camera.position - centre, camera.rotation[2]) for camera in group]) @ axes.T
    )[..., :2].swapaxes(0, 1)
    inward = np.clip(-np.sum(aside * turned) / (np.sum(aside**2) + 1e-6), 0.3, 1.5)
    return _looking_at(cameras, positions, centre + axes[2] / inward)


def through(keyframes: Sequence[Camera], aspect: float = np.inf) -> CameraPath:
    """A spline that meets every keyframe."""
    from scipy.interpolate import CubicSpline
    from scipy.spatial.transform import Rotation, RotationSpline

    poses = np.array([pose_of(camera) for camera in keyframes])
    moves = np.diff(travelled(poses), prepend=-1) > 1e-6
    if moves.sum() < 2:
        return CameraPath(poses[[0, 0]], aspect)
    # Knots by the root of each step: uneven keyframes then make no loops.
    knots = np.concatenate([[0], np.sqrt(np.diff(travelled(poses[moves]))).cumsum()])
    times = np.interp(np.arange(48 * (len(knots) - 1) + 1) / 48, range(len(knots)), knots)
    curve = CubicSpline(knots, poses[moves], bc_type="natural")(times)
    rotations = Rotation.from_matrix(np.array([camera.rotation for camera in keyframes])[moves])
    curve[:, 3:12] = RotationSpline(knots, rotations)(times).as_matrix().reshape(-1, 9) / np.sqrt(2)
    return CameraPath(curve, aspect)


def _looking_at(cameras: Sequence[Camera], positions: np.ndarray, aims: np.ndarray) -> CameraPath:
    pairs = zip(positions, aims - positions, strict=True)
    poses = [pose_of(Camera.centred((1, 1), 1, looking(ahead), at)) for at, ahead in pairs]
    return CameraPath.among(cameras, np.array(poses))


def _together(cameras: Sequence[Camera]) -> list[Camera]:
    """The largest group of photos that are near one of them."""
    poses = np.array([[*camera.position, *camera.rotation[2]] for camera in cameras])
    apart = np.linalg.norm(poses[:, None] - poses, axis=2)
    near = apart < _TOGETHER
    best = (near.sum(1) - apart.mean(1) / (apart.max() + 1)).argmax()
    return list(compress(cameras, near[best]))


def _middle(cameras: Sequence[Camera]) -> tuple[np.ndarray, np.ndarray]:
    centre = np.mean([camera.position for camera in cameras], axis=0)
    return centre, looking(np.mean([camera.rotation[2] for camera in cameras], axis=0))


def _reach(cameras: Sequence[Camera]) -> np.ndarray:
    """How far the photos go from their middle: across, down and forward."""
    centre, axes = _middle(cameras)
    return np.percentile(np.abs([axes @ (camera.position - centre) for camera in cameras]), 85, 0)


def _subject(cameras: Sequence[Camera]) -> tuple[np.ndarray, list[Camera]]:
    """The point that most photos are aimed at, and those photos."""
    positions = np.array([camera.position for camera in cameras])
    forwards = np.array([camera.rotation[2] for camera in cameras])

    def aimed_at(point: np.ndarray) -> np.ndarray:
        ways = point - positions
        return np.sum(ways * forwards, 1) > np.cos(_AIMED) * np.linalg.norm(ways, axis=1)

    ahead = positions + forwards  # the scene is 1 away
    aimed = max(map(aimed_at, ahead), key=np.count_nonzero)
    for _ in range(3):
        # Nearest to their axes. Where those are parallel, the scene's depth settles it.
        across = np.eye(3) - 0.998 * forwards[aimed, :, None] * forwards[aimed, None]
        subject = np.linalg.solve(across.sum(0), np.einsum("nij,nj->i", across, ahead[aimed]))
        aimed = now if (now := aimed_at(subject)).any() else aimed
    return subject, list(compress(cameras, aimed))


def _around(subject: np.ndarray, cameras: Sequence[Camera]) -> tuple[np.ndarray, bool]:
    """Each camera's bearing, counted on from the widest gap, and whether they close a ring."""
    offsets = np.array([camera.position for camera in cameras]) - subject
    angles = np.arctan2(offsets[:, 0], -offsets[:, 2])
    ring = np.sort(angles)
    gaps = np.diff(ring, prepend=ring[-1] - 2 * np.pi)
    first = ring[gaps.argmax()]
    return first + (angles - first) % (2 * np.pi), bool(gaps.max() < _BRIDGED)
