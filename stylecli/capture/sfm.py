"""Structure from motion: a fast global pass first, and slower ones only where it falls short."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pycolmap

from stylecli import progress
from stylecli.capture import diagnosis
from stylecli.capture.database import unposed_model, write_database
from stylecli.capture.features import Features, extract_features
from stylecli.capture.lookalikes import drop_lookalikes
from stylecli.capture.photos import Photo
from stylecli.errors import StyleError
from stylecli.hardware.parallel import core_count
from stylecli.limits import MIN_PHOTOS

_ENOUGH = 0.95  # of the photos: no harder attempt is made
_TOO_FEW = 0.5  # of the photos: the model is refused
_MIN_POINTS_A_PHOTO = 15
_FIRM_POINTS = 100
_EXPLAINED = 0.6  # of the matched features; right cameras explain nine in ten
_NO_DISTORTION_PX = 0.75
_FEW_PHOTOS = 60
_SHARED_LENS_PHOTOS = 8  # enough to tell a lens's principal point from the cameras' rotations


@contextmanager
def colmap_log(folder: Path) -> Iterator[None]:
    """COLMAP writes to stderr unless it is sent elsewhere."""
    log = pycolmap.logging
    folder.mkdir(parents=True, exist_ok=True)
    log.logtostderr = log.alsologtostderr = False
    log.stderrthreshold = int(log.FATAL)
    log.set_log_destination(log.INFO, folder / "colmap.")
    for level in (log.WARNING, log.ERROR, log.FATAL):
        log.set_log_destination(level, "")
    try:
        yield
    finally:
        log.set_log_destination(log.INFO, "")


def reconstruct(photos: list[Photo], folder: Path) -> pycolmap.Reconstruction:
    """Poses and sparse points, with photo i as image i + 1. `folder` is scratch space."""
    pycolmap.set_random_seed(0)
    if photos[0].given:
        return _triangulate(photos, folder)
    best = pycolmap.Reconstruction()
    for thorough in (False, True):
        features = _features(photos, thorough)
        database = folder / f"matches-{thorough}.db"
        matches = write_database(database, unposed_model(photos, features), features, thorough)
        diagnosis.refuse_turning_on_the_spot(photos, features, matches)
        reachable = _largest_group(len(photos), matches)
        for mapper in (_map_globally, _map_incrementally) if thorough else (_map_globally,):
            if reachable >= MIN_PHOTOS and _firmly_placed(best) < _ENOUGH * reachable:
                with progress.step("Placing the cameras"):
                    models = mapper(database, folder, _threads(len(photos)))
                    best = max([best, *map(_cleaned, models)], key=_firmly_placed)
        if _firmly_placed(best) >= _ENOUGH * len(photos):
            break
        if not thorough:
            progress.log.info("Some photos are hard to place; trying again with more features.")
    if best.num_reg_images() < max(MIN_PHOTOS, _TOO_FEW * len(photos)):
        raise diagnosis.too_few_placed(best.num_reg_images(), features)
    with progress.step("Refining the cameras"):
        _polish(best)
    return best


def _threads(photos: int) -> int:
    """The solver's threads sum in any order. Without them, a small capture repeats exactly."""
    return 1 if photos <= _FEW_PHOTOS else core_count()


def _features(photos: list[Photo], thorough: bool) -> list[Features]:
    long_side = int(np.median([max(photo.lens.width, photo.lens.height) for photo in photos]))
    return extract_features([photo.file for photo in photos], long_side, thorough)


def _largest_group(count: int, pairs: Iterable[tuple[int, int]]) -> int:
    group = np.arange(count)
    for i, j in pairs:
        group[group == group[i]] = group[j]
    return int(np.bincount(group).max())


def _firmly_placed(model: pycolmap.Reconstruction) -> float:
    """The number of placed photos, where one that rests on few points counts for less."""
    points = [model.images[number].num_points3D for number in model.reg_image_ids()]
    return sum(min(1.0, 0.5 + 0.5 * count / _FIRM_POINTS) for count in points)


def _map_globally(database: Path, folder: Path, threads: int) -> Iterable[pycolmap.Reconstruction]:
    pycolmap.calibrate_view_graph(database, pycolmap.ViewGraphCalibrationOptions(random_seed=0))
    drop_lookalikes(database)
    options = pycolmap.GlobalPipelineOptions(num_threads=threads, random_seed=0)
    options.multiple_models = False
    mapper = options.mapper
    mapper.track_required_tracks_per_view = 200
    mapper.ba_num_iterations = 2
    mapper.bundle_adjustment.ceres.solver_options.max_num_iterations = 15
    mapper.bundle_adjustment.ceres.solver_options.function_tolerance = 1e-3
    return pycolmap.global_mapping(database, folder, folder / "global", options).values()


def _map_incrementally(
    database: Path, folder: Path, threads: int
) -> Iterable[pycolmap.Reconstruction]:
    options = pycolmap.IncrementalPipelineOptions(num_threads=threads, random_seed=0)
    options.min_model_size = MIN_PHOTOS
    options.extract_colors = False
    options.ba_global_frames_ratio = options.ba_global_points_ratio = 1.4
    options.ba_global_max_refinements = 2
    options.ba_local_max_refinements = 1
    options.mapper.init_min_tri_angle = 6.0
    return pycolmap.incremental_mapping(database, folder, folder / "incremental", options).values()


def _cleaned(model: pycolmap.Reconstruction) -> pycolmap.Reconstruction:
    """Without the photos whose place rests on too few points, or on an impossible lens."""
    for number in model.reg_image_ids():
        image = model.images[number]
        if image.num_points3D < _MIN_POINTS_A_PHOTO or image.camera.has_bogus_params(0.15, 15, 2):
            model.deregister_frame(image.frame_id)
    return model


def _polish(model: pycolmap.Reconstruction) -> None:
    users = Counter(model.images[number].camera_id for number in model.reg_image_ids())
    options = pycolmap.BundleAdjustmentOptions()
    options.refine_principal_point = min(users.values()) >= _SHARED_LENS_PHOTOS
    if options.refine_principal_point:  # as many photos also fix a second term of distortion
        for camera in model.cameras.values():
            camera.model, camera.params = pycolmap.CameraModelId.RADIAL, [*camera.params, 0]
    _adjust(model, options)
    # Most cameras correct their lens themselves. Terms that then fit only noise bend the poses.
    if all(_distortion_px(model.cameras[number]) < _NO_DISTORTION_PX for number in users):
        for camera in model.cameras.values():
            camera.model, camera.params = pycolmap.CameraModelId.SIMPLE_PINHOLE, camera.params[:3]
        _adjust(model, options)


def _distortion_px(lens: pycolmap.Camera) -> float:
    """The farthest that a radial lens moves a pixel."""
    pixels = np.linspace(0, 1, 17)[:, None] * [lens.width, lens.height]
    straight = lens.cam_from_img(pixels) * lens.params[0] + lens.params[1:3]
    return float(np.linalg.norm(straight - pixels, axis=1).max())


def _adjust(model: pycolmap.Reconstruction, options: pycolmap.BundleAdjustmentOptions) -> None:
    options.print_summary = False
    options.ceres.loss_function_type = pycolmap.LossFunctionType.CAUCHY
    options.ceres.loss_function_scale = 1.0
    options.ceres.solver_options.max_num_iterations = 15
    options.ceres.solver_options.function_tolerance = 1e-6
    options.ceres.solver_options.num_threads = _threads(model.num_images())
    photos = pycolmap.BundleAdjustmentConfig()
    for number in model.reg_image_ids():
        photos.add_image(number)
    photos.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
    pycolmap.create_default_bundle_adjuster(options, photos, model).solve()


def _triangulate(photos: list[Photo], folder: Path) -> pycolmap.Reconstruction:
    """Sparse points for given cameras, which stay as they are."""
    features = _features(photos, thorough=False)
    model = unposed_model(photos, features)
    matches = write_database(folder / "matches.db", model, features, thorough=False)
    for number, photo in enumerate(photos, 1):
        assert photo.given
        model.frames[number].rig_from_world = pycolmap.Rigid3d(photo.given.cam_from_world)
        model.register_frame(number)
    options = pycolmap.IncrementalPipelineOptions(num_threads=_threads(len(photos)), random_seed=0)
    options.extract_colors = False
    options.ba_global_max_refinements = 1
    options.ba_global_max_num_iterations = 5
    options.triangulation.ignore_two_view_tracks = False
    with progress.step("Triangulating"):
        model = pycolmap.triangulate_points(
            model, folder / "matches.db", folder, folder, options=options
        )
    matched = {(pair[k], f) for pair, found in matches.items() for k in (0, 1) for f in found[:, k]}
    if not matches:
        raise diagnosis.too_few_placed(0, features)
    if model.compute_num_observations() < _EXPLAINED * len(matched):
        raise StyleError(
            "The given cameras do not fit the photos.",
            "Check their order and axes, or name the folder of photos itself to have them posed.",
        )
    if all(photo.given and photo.given.lacks_distortion for photo in photos):
        fixed = {"refine_rig_from_world": False, "refine_focal_length": False}
        _adjust(model, pycolmap.BundleAdjustmentOptions(**fixed))
    return model
