"""Our SfM beside stock pycolmap, on the same photos at the same working size.

python -m benchmarks.poses DATA [SCENE...]
"""

import multiprocessing
import shutil
import sys
import tempfile
import time
from pathlib import Path

import pycolmap

from benchmarks.geometry import SCENES
from benchmarks.process import header, row
from stylecli import PreprocessOptions
from stylecli.capture import sfm
from stylecli.capture.discover import discover
from stylecli.capture.photos import working_copies
from stylecli.capture.video import extract_frames
from stylecli.hardware.parallel import core_count

# Stock matches every pair, which takes hours on a long capture. It is stopped once it has had
# both this many seconds and this many times ours.
PATIENCE = (30, 3.3)
HEADER = ("scene", "photos", "ours", "stock pycolmap", "speed")


def _stock(folder: Path, placed) -> None:
    with sfm.colmap_log(folder / "logs"):
        database, images, threads = folder / "stock.db", folder / "images", core_count()
        pycolmap.extract_features(
            database,
            images,
            camera_mode=pycolmap.CameraMode.SINGLE,
            extraction_options=pycolmap.FeatureExtractionOptions(num_threads=threads),
        )
        pycolmap.match_exhaustive(database, pycolmap.FeatureMatchingOptions(num_threads=threads))
        options = pycolmap.IncrementalPipelineOptions(num_threads=threads)
        models = pycolmap.incremental_mapping(database, images, folder / "stock", options)
    placed.value = max((model.num_reg_images() for model in models.values()), default=0)


def compare(source: Path) -> list[str]:
    """Cells: the photos, ours, stock's, and the ratio. Given poses are not used."""
    size = PreprocessOptions.max_size
    with tempfile.TemporaryDirectory() as scratch:
        folder, capture = Path(scratch), discover(source)
        video = capture.kind == "video"
        pictures = extract_frames(capture.media[0], size, folder) if video else capture.media
        (folder / "ours").mkdir()
        photos, _ = working_copies(pictures, {}, size, folder / "ours")
        shutil.copytree(folder / "ours", folder / "images")
        started = time.perf_counter()
        with sfm.colmap_log(folder / "logs"):
            count = sfm.reconstruct(photos, folder / "ours").num_reg_images()
        ours = time.perf_counter() - started

        context = multiprocessing.get_context("fork")
        placed = context.Value("i", -1)
        job = context.Process(target=_stock, args=(folder, placed))
        started = time.perf_counter()
        job.start()
        job.join(max(PATIENCE[0], PATIENCE[1] * ours))
        stock = time.perf_counter() - started
        job.kill()
        job.join()
    cells = [str(len(photos)), f"{ours:.1f} s, {count} placed"]
    if placed.value < 0:
        return [*cells, f"stopped at {stock:.0f} s", f"over {stock / ours:.1f}×"]
    return [*cells, f"{stock:.1f} s, {placed.value} placed", f"{stock / ours:.1f}×"]


if __name__ == "__main__":
    header(*HEADER)
    for scene in sys.argv[2:] or SCENES:
        row(scene, *compare(Path(sys.argv[1]) / "scenes" / scene))
