"""Packs what a GPU machine with no network needs into bundle/.

    python -m benchmarks.bundle DATA

With the sources, each folder in it is under 64 MiB.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors import safe_open
from safetensors.torch import save_file

import stylecli
from benchmarks.cases import SCENES
from stylecli.metrics.lpips import LAST_LAYER
from stylecli.style.encoder import locate_encoder, tensor_names

BUNDLE = Path("bundle")
_QUALITY = {"paintings": 82, "photos": 55}
# Twelve neighbouring photos of each. fountain, fern and family are kept for evaluation.
_SCENES = {
    "sceaux": np.s_[:12],
    "fox": np.s_[:24:2],
    "lund": np.s_[:12],
    "courthouse": np.s_[:24:2],
    "redkitchen": np.s_[:24:2],
}


def _encoder(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    names = [name for pair in tensor_names("vgg16", LAST_LAYER).values() for name in pair]
    with safe_open(locate_encoder(None), "pt") as file:
        save_file({n: file.get_tensor(n).half() for n in names}, folder / "encoder.safetensors")


def _workspace(photos: list[Path], workspace: Path, max_size: int) -> None:
    """With lossy pictures and half-precision depth, at a tenth of the size."""
    with tempfile.TemporaryDirectory() as folder:
        for photo in photos:
            shutil.copy(photo, folder)
        stylecli.preprocess(folder, workspace, stylecli.PreprocessOptions(max_size))
    for unused in ("logs", "sparse"):
        shutil.rmtree(workspace / unused)
    for path in workspace.glob("images/*"):
        Image.open(path).copy().save(path, "WEBP", quality=85)
    for path in workspace.glob("depth/*"):
        arrays = dict(np.load(path))
        arrays["depth"].view(np.uint32)[:] &= 0xFFFFE000
        np.savez_compressed(path, **arrays)


def _evaluation(data: Path) -> None:
    """DATA for `benchmarks.tables` and `benchmarks.brushwork`, with the workspaces ready."""
    folder = BUNDLE / "evaluation"
    shutil.copytree(data / "styles", folder / "styles", copy_function=shutil.copyfile)
    for name in SCENES:
        _workspace(_photos(data, name), folder / "workspaces" / name, 1024)


def _photos(data: Path, scene: str) -> list[Path]:
    return sorted((data / "scenes" / scene).rglob("*.[jJ][pP][gG]"))


def main(data: Path) -> None:
    shutil.rmtree(BUNDLE, ignore_errors=True)
    for kind, quality in _QUALITY.items():
        (folder := BUNDLE / "training" / kind).mkdir(parents=True)
        for path in (data / "training" / kind).iterdir():
            Image.open(path).save(folder / f"{path.stem}.webp", quality=quality)
    _encoder(BUNDLE / "encoder")
    for name, part in _SCENES.items():
        _workspace(_photos(data, name)[part], BUNDLE / "training" / name, 512)
    _evaluation(data)
    for part in sorted(BUNDLE.iterdir()):
        size = sum(path.stat().st_size for path in [part, *part.rglob("*")])
        print(f"{part}: {size / 2**20:.1f} MiB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
