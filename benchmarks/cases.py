"""The scenes and paintings that looks are measured on. Training sees none of them."""

import json
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

import stylecli
from benchmarks.process import RUNS
from stylecli.files import digest, file_digest, whole_file
from stylecli.hardware.parallel import core_count
from stylecli.metrics import protocol
from stylecli.metrics.lpips import LAST_LAYER
from stylecli.render import make_splatter
from stylecli.render.rules import packed
from stylecli.stages.networks import Networks
from stylecli.stages.stored import read_cloud, read_sources
from stylecli.style.encoder import Encoder
from stylecli.style.features import painted_view
from stylecli.workspace import Workspace

SCENES = ("fern", "family", "fountain")
COMPUTE = stylecli.Compute(encoder=(named := os.environ.get("STYLECLI_ENCODER")) and Path(named))


class Stage:
    """A built scene, with the networks."""

    def __init__(self, folder: Path) -> None:
        self.space, self.networks = Workspace(folder), Networks(COMPUTE)
        self.cloud, self.sources = read_cloud(self.space), read_sources(self.space)
        self.cameras = [source.camera for source in self.sources]
        self.middle = painted_view(self.cameras[len(self.cameras) // 2])
        self.device = self.networks.encoder.device
        self.judge = Encoder(COMPUTE.encoder, self.device, LAST_LAYER, exact=True)
        self.painter = self.networks.painter(self.space, self.cloud)
        splatter = make_splatter(self.cloud.xyz, self.cloud.spacing, self.device.type)
        self.splatter = protocol.Remembering(splatter)
        self.photo = self.drawing(self.cloud.rgb)

    def drawing(self, colours: np.ndarray) -> protocol.Drawing:
        return protocol.drawing(self.splatter, packed(colours), self.device)


def paintings(data: Path) -> list[Path]:
    return sorted((data / "styles").glob("*.jpg"))


def workspace(data: Path, scene: str) -> Path:
    """A bundle brings its workspaces. Otherwise one is made from the photos."""
    if not (folder := data / "workspaces" / scene).exists():
        stylecli.preprocess(data / "scenes" / scene, folder := RUNS / "looks" / scene)
    stylecli.build_cloud(folder, compute=COMPUTE)
    return folder


_stage = cache(Stage)
Measure = Callable[[Stage, Path, int], dict]


def _kept(measure: Measure, results: Path, folder: Path, painting: Path, number: int) -> dict:
    file = results / f"{folder.name}-{painting.stem}.json"
    if not file.exists():
        found = measure(_stage(folder), painting, number)
        with whole_file(file) as part:
            part.write_text(json.dumps(found))
    return json.loads(file.read_bytes())


def measured(measure: Measure, results: Path, folder: Path, styles: list[Path]) -> list[dict]:
    """One result a style. They are kept until the code or the weights change."""
    sources = sorted(Path(stylecli.__file__).parent.rglob("*.py"))
    key = digest([file_digest(file) for file in (*sources, COMPUTE.weights_file)])
    one, numbers = partial(_kept, measure, results / key[:8], folder), range(len(styles))
    # One process keeps neither a GPU nor two cores busy.
    threads = 3 if torch.cuda.is_available() else 1
    workers, context = min(max(core_count() // threads, 1), 6), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, torch.set_num_threads, (threads,)) as pool:
        return list(pool.map(one, styles, numbers))
