"""SIFT features of the photos, and matches between two of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pycolmap

from stylecli import progress
from stylecli.files import scratch_folder
from stylecli.hardware.kernels import kernel
from stylecli.hardware.parallel import core_count

_MAX_RATIO = 0.85
_MAX_ANGLE = 0.7
_BLOCK = 512
_SMALL_PX = 700  # a photo smaller than this is doubled first, or it has too few features


@dataclass(frozen=True, eq=False)
class Features:
    positions: np.ndarray  # (N, 2) float32 pixels
    descriptors: np.ndarray  # (N, 128) uint8, of length 512

    def unit_descriptors(self) -> np.ndarray:
        return self.descriptors.astype(np.float32) / 512


def extract_features(files: list[Path], long_side: int, thorough: bool) -> list[Features]:
    """Of files in one folder. The light setting skips SIFT's doubled octave, most of its cost."""
    options = pycolmap.FeatureExtractionOptions(num_threads=core_count(), max_image_size=1600)
    options.sift.first_octave = -1 if thorough or long_side < _SMALL_PX else 0
    options.sift.max_num_features = 4000 if thorough else 2000 if long_side < _SMALL_PX else 3000
    options.sift.peak_threshold = 0.003
    options.sift.max_num_orientations = 1
    folder, batch = files[0].parent, 8 * core_count()
    with scratch_folder(folder) as scratch, progress.step("Finding features", len(files)) as done:
        path = scratch / "features.db"
        for start in range(0, len(files), batch):
            names = [file.name for file in files[start : start + batch]]
            pycolmap.extract_features(path, folder, names, extraction_options=options)
            for _ in names:
                done()
        with pycolmap.Database.open(path) as database:
            ids = {image.name: image.image_id for image in database.read_all_images()}
            return [
                Features(
                    np.array(database.read_keypoints(ids[file.name])[:, :2]).reshape(-1, 2),
                    np.array(database.read_descriptors(ids[file.name]).data).reshape(-1, 128),
                )
                for file in files
            ]


def match(first: Features, second: Features) -> np.ndarray:
    """(M, 2) indices of mutual nearest neighbours that pass the ratio test."""
    if min(len(first.positions), len(second.positions)) < 2:
        return np.empty((0, 2), np.uint32)
    ours, theirs = first.unit_descriptors(), second.unit_descriptors()
    nearest, best = np.empty(len(ours), np.int32), np.empty(len(ours), np.int32)
    column_best = np.zeros(len(theirs), np.int32)
    block = np.empty((_BLOCK, len(theirs)), np.float32)  # small enough to stay in the cache
    for start in range(0, len(ours), _BLOCK):
        rows = ours[start : start + _BLOCK]
        similarity = np.matmul(rows, theirs.T, out=block[: len(rows)])
        _nearest(similarity, nearest[start:], best[start:], column_best)
    kept = np.flatnonzero((nearest >= 0) & (column_best[nearest] == best))
    return np.column_stack([kept, nearest[kept]]).astype(np.uint32)


@kernel
def _nearest(
    similarity: np.ndarray, nearest: np.ndarray, best: np.ndarray, column_best: np.ndarray
) -> None:
    """Each row's most similar column, or -1 if it has a rival; and each column's best so far."""
    rows, columns = similarity.shape
    # Similarities are not negative, so their bits order them as integers, which vectorises.
    bits = similarity.view(np.int32)
    for i in range(rows):
        top = at = np.int32(0)
        for j in range(columns):
            top = max(top, bits[i, j])
            column_best[j] = max(column_best[j], bits[i, j])
        for j in range(columns):
            at = max(at, np.int32(j) if bits[i, j] == top else np.int32(0))
        angle = np.arccos(min(similarity[i, at], 1.0))
        rival = np.float32(np.cos(angle / _MAX_RATIO) - 1e-6)
        close = np.int32(0)
        for j in range(columns):
            close = np.int32(close + (similarity[i, j] >= rival))
        best[i], nearest[i] = top, at if close == 1 and angle < _MAX_ANGLE else -1
