"""Packs what a GPU machine with no network needs into bundle/, under 64 MiB with the sources.

python -m benchmarks.bundle DATA
"""

import shutil
import sys
from pathlib import Path

from PIL import Image
from safetensors import safe_open
from safetensors.torch import save_file

import stylecli
from stylecli.style.encoder import POSITIONS, locate_encoder

BUNDLE = Path("bundle")
_PICTURE_BYTES = {"paintings": 22e6, "photos": 12e6}


def main(data: Path) -> None:
    shutil.rmtree(BUNDLE, ignore_errors=True)
    BUNDLE.mkdir()
    with safe_open(locate_encoder(None), "pt") as file:
        layers = [f"features.{at}" for at in POSITIONS.values() if at <= POSITIONS["relu4_1"]]
        names = [f"{layer}.{part}" for layer in layers for part in ("weight", "bias")]
        save_file({n: file.get_tensor(n).half() for n in names}, BUNDLE / "encoder.safetensors")
    for kind, room in _PICTURE_BYTES.items():
        (BUNDLE / kind).mkdir()
        # In an order that spreads over the names, so that a part is a fair sample.
        for path in sorted((data / "training" / kind).iterdir(), key=lambda p: p.stem[::-1]):
            Image.open(path).save(packed := BUNDLE / kind / f"{path.stem}.webp", quality=70)
            if (room := room - packed.stat().st_size) < 0:
                break
    options = stylecli.PreprocessOptions(max_size=512)
    stylecli.preprocess(data / "scenes" / "fountain", BUNDLE / "workspace", options)
    shutil.rmtree(BUNDLE / "workspace" / "logs")
    size = sum(path.stat().st_size for path in BUNDLE.rglob("*"))
    print(f"{BUNDLE}: {size / 2**20:.0f} MiB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
