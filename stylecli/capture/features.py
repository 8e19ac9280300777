"""SIFT features of the photos, and matches between two of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pycolmap

from stylecli import progress
from stylecli.files import scratch_folder
from stylecli.kernels import kernel
from stylecli.parallel import core_count

_MAX_RATIO = 0.85
_MAX_ANGLE = 0.7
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
    options.sift.max_num_features = 6000 if thorough else 2000 if long_side < _SMALL_PX else 3000
    options.sift.peak_threshold = 0.002 if thorough else 0.003
    options.sift.max_num_orientations = 2 if thorough else 1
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
    return _mutual_best(first.unit_descriptors() @ second.unit_descriptors().T)


@kernel
def _mutual_best(similarity: np.ndarray) -> np.ndarray:
    rows, columns = similarity.shape
    # Similarities are not negative, so their bits order them as integers, which vectorises.
    bits = similarity.view(np.int32)
    column_best = np.zeros(columns, np.int32)
    row_best = np.zeros(rows, np.int32)
    for i in range(rows):
        best = np.int32(0)
        for j in range(columns):
            best = max(best, bits[i, j])
            column_best[j] = max(column_best[j], bits[i, j])
        row_best[i] = best
    matches = np.empty((rows, 2), np.uint32)
    count = 0
    for i in range(rows):
        at = np.int32(0)
        for j in range(columns):
            at = max(at, np.int32(j) if bits[i, j] == row_best[i] else np.int32(0))
        angle = np.arccos(min(similarity[i, at], 1.0))
        if column_best[at] != row_best[i] or angle > _MAX_ANGLE:
            continue
        rival = np.float32(np.cos(angle / _MAX_RATIO) - 1e-6)
        close = 0
        for j in range(columns):
            close += similarity[i, j] >= rival
        if close == 1:
            matches[count, 0], matches[count, 1] = i, at
            count += 1
    return matches[:count].copy()
