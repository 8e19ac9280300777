"""Packs what a GPU machine with no network needs into bundle/.

    python -m benchmarks.bundle DATA

With the sources, bundle/training and the encoder are under 64 MiB, and so is bundle/timing.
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


def _encoder() -> None:
    names = [name for pair in tensor_names("vgg16", "relu4_1").values() for name in pair]
    with safe_open(locate_encoder(None), "pt") as file:
        save_file({n: file.get_tensor(n).half() for n in names}, BUNDLE / "encoder.safetensors")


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


def main(data: Path) -> None:
    shutil.rmtree(BUNDLE, ignore_errors=True)
    for kind, quality in _QUALITY.items():
        (folder := BUNDLE / "training" / kind).mkdir(parents=True)
        for path in (data / "training" / kind).iterdir():
            Image.open(path).save(folder / f"{path.stem}.webp", quality=quality)
    _encoder()
    for name, part in _SCENES.items():
        photos = sorted((data / "scenes" / name).rglob("*.[jJ][pP][gG]"))[part]
        _workspace(photos, BUNDLE / "training" / name, 512)
    _workspace(sorted((data / "scenes/fountain/images").iterdir()), BUNDLE / "timing", 1024)
    for part in sorted(BUNDLE.iterdir()):
        size = sum(path.stat().st_size for path in [part, *part.rglob("*")])
        print(f"{part}: {size / 2**20:.1f} MiB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
