"""The other side of `benchmarks.parity`. It runs on Python 3.9, beside PyTorch3D and lpips."""

import runpy
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import lpips
import numpy as np
import torch


def _drawn(given: dict) -> dict:
    source = Path(__file__).parent.parent / "stylecli" / "render" / "reference.py"
    radius, layers, nearest, empty = given["rules"].tolist()
    splatter = runpy.run_path(str(source))["ReferenceSplatter"](
        given["xyz"], np.ones(len(given["xyz"]), bool), "cpu", (radius, int(layers), nearest, empty)
    )
    camera = SimpleNamespace(
        size=given["size"].tolist(), cam_from_world=given["pose"], intrinsics=given["intrinsics"]
    )
    started = time.perf_counter()
    view = splatter.map(camera)
    picture = view.draw(given["values"])
    return {"picture": picture, "depth": view.depth, "seconds": time.perf_counter() - started}


def _distance(given: dict) -> float:
    measure = lpips.LPIPS(net="vgg", pnet_rand=True, verbose=False)
    for name, parameter in measure.net.named_parameters():  # such as slice2.5.weight
        parameter.data = torch.from_numpy(given["features." + name.split(".", 1)[1]])
    first, second = torch.from_numpy(given["pair"]).permute(0, 3, 1, 2)[:, None] / 255
    return measure(first, second, normalize=True).item()


if __name__ == "__main__":
    arrays = dict(np.load(sys.argv[1]))
    distance = {"lpips": _distance(arrays)} if "pair" in arrays else {}
    np.savez(sys.argv[1], **distance, **_drawn(arrays))
