"""The world frame that every workspace uses: level, centred on the cameras, of unit depth."""

from collections.abc import Sequence

import numpy as np

from stylecli.geometry.camera import UP, Camera


def find_up(cameras: Sequence[Camera]) -> np.ndarray:
    """People tilt a camera freely but seldom roll it, so up is square to every x axis.

    Where all the cameras face one way, that leaves the tilt open and their mean up settles it.
    """
    rights = np.array([camera.rotation[0] for camera in cameras])
    up = held_up = -np.mean([camera.rotation[1] for camera in cameras], axis=0)
    if np.linalg.norm(up) < 1e-3:
        up = held_up = -cameras[0].rotation[1]
    for _ in range(5):
        up = up / np.linalg.norm(up)
        weights = 1 / (1 + (rights @ up / 0.1) ** 2)  # a few rolled photos must not count
        scatter = (rights.T * weights) @ rights / len(cameras)
        up = np.linalg.solve(scatter + 0.003 * np.eye(3), held_up)
    return up / np.linalg.norm(up)


def standard_frame(cameras: Sequence[Camera], median_depth: float) -> np.ndarray:
    """The (3, 4) similarity from the cameras' present world to the standard one."""
    down = -find_up(cameras)
    axes = cameras[len(cameras) // 2].rotation
    right = axes[0] if abs(axes[0] @ down) < 0.9 else axes[1]
    right = right - down * (right @ down)
    right /= np.linalg.norm(right)
    linear = np.array([right, -UP[1] * down, np.cross(right, down)]) / median_depth
    centre = np.mean([camera.position for camera in cameras], axis=0)
    return np.column_stack([linear, -linear @ centre])


def align(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The (3, 4) similarity that takes (N, 3) points nearest to their targets (Umeyama)."""
    ours, theirs = points - points.mean(0), targets - targets.mean(0)
    rotation = nearest_rotation(theirs.T @ ours)
    linear = rotation * np.sum(theirs * (ours @ rotation.T)) / np.sum(ours**2)
    return np.column_stack([linear, targets.mean(0) - linear @ points.mean(0)])


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ np.diag([1, 1, np.sign(np.linalg.det(left @ right))]) @ right
