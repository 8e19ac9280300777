"""Coloured points and Gaussian splats as binary PLY."""

from pathlib import Path

import numpy as np

from stylecli.cloud.thinning import Points
from stylecli.files import whole_file

Y_UP = np.array([1, -1, -1], np.float32)  # half a turn about x, from a workspace's axes
_HARMONIC = 0.28209479  # the constant spherical harmonic
_SIGMA = 0.5  # of the spacing: the least at which neighbours close a surface
_OPACITY_LOGIT = 5.0


def write_points(points: Points, path: Path) -> None:
    _write(path, {"x y z": points.xyz * Y_UP, "red green blue": points.rgb})


def write_splats(points: Points, path: Path) -> None:
    """Splat viewers take -y as up, as a workspace does."""
    count = len(points.xyz)
    columns = {
        "x y z": points.xyz,
        "f_dc_0 f_dc_1 f_dc_2": (points.rgb / np.float32(255) - 0.5) / _HARMONIC,
        "opacity": np.full((count, 1), _OPACITY_LOGIT, np.float32),
        "scale_0 scale_1 scale_2": np.log(_SIGMA * points.spacing)[:, None].repeat(3, 1),
        "rot_0 rot_1 rot_2 rot_3": np.tile(np.array([1, 0, 0, 0], np.float32), (count, 1)),
    }
    _write(path, columns)


def _write(path: Path, columns: dict[str, np.ndarray]) -> None:
    rows = np.hstack([np.ascontiguousarray(part).view(np.uint8) for part in columns.values()])
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    for names, part in columns.items():
        kind = "uchar" if part.dtype == np.uint8 else "float"
        lines += [f"property {kind} {name}" for name in names.split()]
    with whole_file(path) as partial, partial.open("wb") as file:
        file.write("\n".join([*lines, "end_header\n"]).encode())
        file.write(rows.data)
