"""Telling a place that the walk returns to from another that only looks like it.

Two sides of a symmetric building match well, and would be folded into one. But the turns between
photos taken one after another add up, and say which way each photo really faces.
"""

from pathlib import Path

import numpy as np
import pycolmap
from scipy.spatial.transform import Rotation

from stylecli.capture.database import MIN_MATCHES

_NEXT = 4  # photos this near in name order were taken one after another
_IN_ORDER = 0.9  # share of the photos that must follow on from those before them
_CONTRADICTION = np.radians(60)  # more than the turns' errors add up to

Turns = dict[tuple[int, int], tuple[np.ndarray, int]]  # second-from-first rotation, and matches


def drop_lookalikes(path: Path) -> None:
    """From a COLMAP database whose view graph is calibrated."""
    with pycolmap.Database.open(path) as database:
        seen = {
            image.image_id: (
                database.read_camera(image.camera_id),
                database.read_keypoints(image.image_id)[:, :2].astype(float),
            )
            for image in database.read_all_images()
        }
        turns: Turns = {}
        for pair_id, found in zip(*database.read_two_view_geometries(), strict=True):
            i, j = pycolmap.pair_id_to_image_pair(pair_id)
            if (count := len(found.inlier_matches)) >= MIN_MATCHES and (
                found.cam2_from_cam1
                or pycolmap.estimate_two_view_geometry_pose(*seen[i], *seen[j], found)
            ):
                turns[i, j] = found.cam2_from_cam1.rotation.matrix(), count
        for pair in contradicted(turns):
            database.delete_two_view_geometry(*pair)
            database.delete_matches(*pair)


def contradicted(turns: Turns) -> list[tuple[int, int]]:
    """The pairs, far apart in name order, whose turn is not the sum of the turns between them."""
    facing: dict[int, np.ndarray] = {}
    stretch: dict[int, int] = {}  # the first photo of each photo's unbroken stretch
    for j in sorted({number for pair in turns for number in pair}):
        facing[j], stretch[j] = np.eye(3), j
        if before := [i for i in range(j - _NEXT, j) if (i, j) in turns]:
            i = max(before, key=lambda i: turns[i, j][1])
            facing[j], stretch[j] = turns[i, j][0] @ facing[i], stretch[i]
    if len(set(stretch.values())) - 1 > (1 - _IN_ORDER) * len(stretch):
        return []
    return [
        (i, j)
        for (i, j), (turn, _) in turns.items()
        if j - i > _NEXT
        and stretch[i] == stretch[j]
        and Rotation.from_matrix(turn @ facing[i] @ facing[j].T).magnitude() > _CONTRADICTION
    ]
