"""Checking one photo's inverse depths against another's."""

import numpy as np

from stylecli.depth.maps import GUESSED, Estimate
from stylecli.geometry.camera import Camera
from stylecli.hardware.kernels import kernel

_SMALLEST_PATCH = 3e-4  # of the picture
_STEP = 0.04
_AGREE_PX = 0.8
_AGREE_SHARE = 0.04  # of the depth; photos taken close together agree in pixels on anything


def index_transfer(camera: Camera, other: Camera) -> np.ndarray:
    """`Camera.transfer_to` for positions whose first pixel is at (0, 0)."""
    transfer = camera.transfer_to(other)
    transfer[:, 2] += (transfer[:, 0] + transfer[:, 1]) / 2
    transfer[:2] -= transfer[2] / 2
    return transfer.astype(np.float32)


def parallax(camera: Camera, other: Camera) -> float:
    """Pixels that a point typically moves between the photos, for a unit of inverse depth."""
    x, y, z = camera.rotation @ (other.position - camera.position)
    return other.mean_focal_px * max(float(np.linalg.norm([x, y, 0.4 * z])), 1e-3)


def confidence(ours: Estimate, others: list[Estimate]) -> np.ndarray:
    counts = np.zeros(ours.match.shape, np.uint8)
    for other in others:
        pair = ours.camera, other.camera
        _count(ours.planes[0], other.planes[0], index_transfer(*pair), parallax(*pair), counts)
    # Chance agreements come in specks, and real ones in patches of one surface.
    voted = (ours.match != GUESSED) & (counts > 0)
    patch = _patch_sizes(ours.planes[0], voted) / voted.size
    return ours.match * (patch > np.where(counts >= 2, _SMALLEST_PATCH, 5 * _SMALLEST_PATCH))


@kernel
def _patch_sizes(q: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """For each pixel of the mask, how many are joined to it with no step in depth."""
    height, width = q.shape
    sizes, queue = np.zeros((height, width), np.int32), np.empty((q.size, 2), np.int32)
    for row in range(height):
        for column in range(width):
            if sizes[row, column] or not mask[row, column]:
                continue
            queue[0, 0], queue[0, 1], sizes[row, column] = row, column, 1
            done, found = 0, 1
            while done < found:
                y, x = queue[done, 0], queue[done, 1]
                done += 1
                for j, i in ((y - 1, x + 0), (y + 1, x + 0), (y + 0, x - 1), (y + 0, x + 1)):
                    free = 0 <= j < height and 0 <= i < width and mask[j, i] and not sizes[j, i]
                    if free and abs(q[j, i] - q[y, x]) < _STEP * (q[y, x] + 0.3):
                        queue[found, 0], queue[found, 1], sizes[j, i] = j, i, 1
                        found += 1
            for k in range(found):
                sizes[queue[k, 0], queue[k, 1]] = found
    return sizes


@kernel
def _count(
    q: np.ndarray, other_q: np.ndarray, transfer: np.ndarray, parallax: float, counts: np.ndarray
) -> None:
    """Count, up to 2, the photos that have the same surface. `transfer` works on pixel indices."""
    height, width = other_q.shape
    m = transfer
    for y in range(q.shape[0]):
        for x in range(q.shape[1]):
            if counts[y, x] >= 2:
                continue
            ratio = m[2, 0] * x + m[2, 1] * y + m[2, 2] + m[2, 3] * q[y, x]
            if ratio < 1e-3:
                continue
            u = (m[0, 0] * x + m[0, 1] * y + m[0, 2] + m[0, 3] * q[y, x]) / ratio + 0.5
            v = (m[1, 0] * x + m[1, 1] * y + m[1, 2] + m[1, 3] * q[y, x]) / ratio + 0.5
            if 0 <= u < width and 0 <= v < height:
                expected = q[y, x] / ratio
                gap = abs(other_q[int(v), int(u)] - expected)
                slack = 0.005 * expected
                if (gap - slack) * parallax < _AGREE_PX and gap < _AGREE_SHARE * (expected + 0.3):
                    counts[y, x] += 1
