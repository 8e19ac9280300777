"""Our projection, compositing and LPIPS beside PyTorch3D and the lpips package.

python -m benchmarks.parity
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file

from benchmarks.process import RUNS, header, row
from stylecli.cloud.build import build
from stylecli.demo.raycast import photograph
from stylecli.geometry.camera import Camera
from stylecli.hardware.devices import to_batch
from stylecli.metrics.lpips import LAST_LAYER, Lpips
from stylecli.render import make_projector
from stylecli.render.rules import DISC_RULES, EMPTY, packed
from stylecli.style.encoder import Encoder, locate_encoder
from tests.village import CAMERAS, exact_sources

PEER_PYTHON = RUNS / "parity" / "bin" / "python"  # the Makefile makes it


def ask_peer(xyz: np.ndarray, values: np.ndarray, camera: Camera, **more: np.ndarray) -> dict:
    given = {"xyz": xyz, "values": values, "rules": np.array(DISC_RULES), "size": camera.size}
    given |= {"pose": camera.cam_from_world, "intrinsics": camera.intrinsics}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "exchange.npz", **given, **more)
        subprocess.run([PEER_PYTHON, Path(__file__).with_name("parity_peer.py"), file], check=True)
        return dict(np.load(file))


def main() -> bool:
    first, between, last = exact_sources([camera.scaled(0.4) for camera in CAMERAS[3:6]])
    cloud, camera = build([first, last], 1_000_000), between.camera
    values, pair = packed(cloud.rgb), np.array([photograph(each) for each in CAMERAS[:2]])
    vgg = {k: v for k, v in load_file(locate_encoder(None)).items() if k.startswith("features")}
    theirs = ask_peer(cloud.xyz, values, camera, pair=pair, **vgg)
    discs, tents = (
        make_projector(cloud.xyz, cloud.spacing, "cpu", renderer).map(camera)
        for renderer in ("discs", "tents")
    )
    both = (tents.depth < EMPTY) & (theirs["depth"] < EMPTY)
    lpips = Lpips(Encoder(None, cpu := torch.device("cpu"), LAST_LAYER, exact=True))
    distance = lpips.distance(*(lpips.features(to_batch(picture, cpu)) for picture in pair))
    checks = {
        "discs: colour, mean": (abs(discs.draw(values) - theirs["picture"]).mean(), 1e-5),
        "discs: share of other depths": (1 - np.isclose(discs.depth, theirs["depth"]).mean(), 1e-3),
        "tents: depth, median": (np.median(abs(tents.depth / theirs["depth"] - 1)[both]), 0.01),
        f"LPIPS of {theirs['lpips']:.6f}": (abs(distance - theirs["lpips"]), 1e-4),
    }
    header(f"{len(cloud):,} points", "difference", "limit")
    for name, (difference, limit) in checks.items():
        row(name, f"{difference:.1e}", f"{limit:.0e}")
    return all(difference <= limit for difference, limit in checks.values())


if __name__ == "__main__":
    sys.exit(not main())
