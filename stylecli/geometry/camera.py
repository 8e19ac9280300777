"""A pinhole camera. Axes: x right, y down, z forward. The first pixel's centre is (0.5, 0.5)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

# `preprocess` turns every scene so that this is up, and scales it so that what the photos
# show lies at a median depth of 1.
UP = np.array([0.0, -1.0, 0.0])


@dataclass(frozen=True, eq=False)
class Camera:
    size: tuple[int, int]  # width, height
    focal_px: tuple[float, float]
    principal_px: tuple[float, float]
    cam_from_world: np.ndarray  # (3, 4)

    @staticmethod
    def centred(
        size: tuple[int, int], focal_px: float, rotation: np.ndarray, position: np.ndarray
    ) -> "Camera":
        """From a camera-from-world rotation and the camera's position in the world."""
        pose = np.column_stack([rotation, -rotation @ position])
        return Camera(size, (focal_px, focal_px), (size[0] / 2, size[1] / 2), pose)

    @property
    def rotation(self) -> np.ndarray:
        return self.cam_from_world[:, :3]

    @property
    def position(self) -> np.ndarray:
        return -self.rotation.T @ self.cam_from_world[:, 3]

    @property
    def intrinsics(self) -> np.ndarray:
        (fx, fy), (cx, cy) = self.focal_px, self.principal_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    @property
    def projection(self) -> np.ndarray:
        """(3, 4): a world point to (x·z, y·z, z), with x and y in pixels."""
        return self.intrinsics @ self.cam_from_world

    @property
    def mean_focal_px(self) -> float:
        return (self.focal_px[0] + self.focal_px[1]) / 2

    @property
    def fov_deg(self) -> float:
        """From top to bottom."""
        return float(np.degrees(2 * np.arctan(self.size[1] / 2 / self.focal_px[1])))

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    def resized(self, size: tuple[int, int]) -> "Camera":
        """The same view on another grid of pixels."""
        sx, sy = size[0] / self.size[0], size[1] / self.size[1]
        (fx, fy), (cx, cy) = self.focal_px, self.principal_px
        return Camera(size, (fx * sx, fy * sy), (cx * sx, cy * sy), self.cam_from_world)

    def scaled(self, scale: float, multiple: int = 1) -> "Camera":
        width, height = (max(1, round(n * scale / multiple)) * multiple for n in self.size)
        return self.resized((width, height))

    def window(self, left: float, top: float, side: int) -> "Camera":
        """A square part of this view."""
        x, y = self.principal_px
        return replace(self, size=(side, side), principal_px=(x - left, y - top))

    def turned_left(self) -> "Camera":
        """The camera of this picture after a quarter turn anticlockwise (`np.rot90`)."""
        (width, height), (cx, cy) = self.size, self.principal_px
        turn = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])
        return Camera(
            (height, width), self.focal_px[::-1], (cy, width - cx), turn @ self.cam_from_world
        )

    def in_world(self, new_from_old: np.ndarray) -> "Camera":
        """The same view after the world went through a (3, 4) similarity."""
        linear = new_from_old[:, :3]
        rotation = self.rotation @ linear.T / np.cbrt(np.linalg.det(linear))
        position = linear @ self.position + new_from_old[:, 3]
        return replace(self, cam_from_world=np.column_stack([rotation, -rotation @ position]))

    def project(self, xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., 3) world points to (..., 2) pixel positions and (...) depths."""
        projection = self.projection.astype(xyz.dtype)
        points = xyz @ projection[:, :3].T + projection[:, 3]
        depth = points[..., 2]
        return points[..., :2] / np.maximum(depth, 1e-9)[..., None], depth

    def contains(self, pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
        x, y = pixels[..., 0], pixels[..., 1]
        return (depth > 0) & (x >= 0) & (y >= 0) & (x < self.size[0]) & (y < self.size[1])

    def rays(self) -> np.ndarray:
        """(H, W, 3) float32 world directions through the pixels' centres, each of depth 1."""
        along = (self.rotation.T @ np.linalg.inv(self.intrinsics)).astype(np.float32)
        x, y = (np.arange(length, dtype=np.float32) + 0.5 for length in self.size)
        across, down = x[:, None] * along[:, 0], y[:, None] * along[:, 1] + along[:, 2]
        rays = np.tile(down, len(x))  # whole rows: numpy is slow along an axis of three
        rays += across.ravel()
        return rays.reshape(len(y), len(x), 3)

    def unproject(self, depth: np.ndarray) -> np.ndarray:
        """An (H, W) depth map to (H, W, 3) world points."""
        return self.rays() * depth[..., None] + self.position.astype(np.float32)

    def transfer_to(self, other: "Camera") -> np.ndarray:
        """(3, 4): (x, y, 1, inverse depth) here to homogeneous pixels of `other`.

        The result's third value is the depth there over the depth here.
        """
        turn = other.projection[:, :3] @ self.rotation.T @ np.linalg.inv(self.intrinsics)
        return np.column_stack([turn, other.projection @ np.append(self.position, 1)])

    def to_json(self) -> dict[str, Any]:
        return {
            "size": list(self.size),
            "focal_px": list(self.focal_px),
            "principal_px": list(self.principal_px),
            "cam_from_world": self.cam_from_world.tolist(),
        }

    @staticmethod
    def from_json(data: dict[str, Any]) -> "Camera":
        return Camera(
            tuple(data["size"]),
            tuple(data["focal_px"]),
            tuple(data["principal_px"]),
            np.array(data["cam_from_world"]),
        )


def looking(forward: np.ndarray) -> np.ndarray:
    """The camera-from-world rotation that faces `forward` with a level horizon."""
    forward = forward / np.linalg.norm(forward)
    right = np.cross(forward, UP)
    if np.linalg.norm(right) < 1e-6:  # straight up or down
        right = np.array([1.0, 0, 0])
    right /= np.linalg.norm(right)
    return np.array([right, np.cross(forward, right), forward])
