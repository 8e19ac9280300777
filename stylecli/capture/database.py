"""A COLMAP database of our own features and matches. Photo i is image i + 1."""

from pathlib import Path

import numpy as np
import pycolmap

from stylecli import progress
from stylecli.capture.features import Features, match
from stylecli.capture.pairs import choose_pairs
from stylecli.capture.photos import Photo
from stylecli.hardware.parallel import core_count

MIN_MATCHES = 15
Matches = dict[tuple[int, int], np.ndarray]  # for a pair of photos, (M, 2) feature indices


def unposed_model(photos: list[Photo], features: list[Features]) -> pycolmap.Reconstruction:
    """The photos' images, and a camera for each lens key."""
    model = pycolmap.Reconstruction()
    camera_ids: dict[str, int] = {}
    for number, (photo, found) in enumerate(zip(photos, features, strict=True), 1):
        key = photo.lens_key
        if key not in camera_ids:
            camera_ids[key] = len(camera_ids) + 1
            lens = pycolmap.Camera(photo.lens.todict() | {"camera_id": camera_ids[key]})
            model.add_camera_with_trivial_rig(lens)
        image = pycolmap.Image(
            name=photo.file.name,
            keypoints=found.positions.astype(float),
            camera_id=camera_ids[key],
            image_id=number,
        )
        model.add_image_with_trivial_frame(image)
    return model


def write_database(
    path: Path, model: pycolmap.Reconstruction, features: list[Features], thorough: bool
) -> Matches:
    """Match and verify the photos. Returns the matches that fit a two-view geometry."""
    with pycolmap.Database.open(path) as database, pycolmap.DatabaseTransaction(database):
        for number in sorted(model.cameras):
            database.write_camera(model.cameras[number], use_camera_id=True)
            database.write_rig(model.rigs[number], use_rig_id=True)
        for number, found in enumerate(features, 1):
            database.write_frame(model.frames[number], use_frame_id=True)
            database.write_image(model.images[number], use_image_id=True)
            database.write_keypoints(number, found.positions)
        for i, j in progress.track(choose_pairs(features, thorough), "Matching photos"):
            if len(matches := match(features[i], features[j])) >= MIN_MATCHES:
                database.write_matches(i + 1, j + 1, matches)

    geometry = pycolmap.TwoViewGeometryOptions(min_num_inliers=MIN_MATCHES)
    geometry.ransac.max_error = 3.0
    geometry.ransac.random_seed = 0
    geometry.ransac.min_num_trials = 30
    geometry.ransac.max_num_trials = 1000 if thorough else 300
    with progress.step("Verifying matches"):
        verifier = pycolmap.GeometricVerifierOptions(num_threads=core_count())
        pycolmap.geometric_verification(path, verifier, two_view_geometry_options=geometry)
    with pycolmap.Database.open(path) as database:
        verified = {}
        for pair_id, found in zip(*database.read_two_view_geometries(), strict=True):
            first, second = pycolmap.pair_id_to_image_pair(pair_id)
            if len(found.inlier_matches) >= MIN_MATCHES:
                verified[first - 1, second - 1] = np.array(found.inlier_matches)
        return verified
