"""Paint a place in the style of a painting, as a video along any camera path.

The functions here are the commands. Each returns what its command prints with `--json`.
"""

__version__ = "0.1.0"

import os

from stylecli.errors import StyleError
from stylecli.options import (
    CloudOptions,
    Compute,
    FieldOptions,
    PreprocessOptions,
    RenderOptions,
    StylizeOptions,
    TrainOptions,
)
from stylecli.stages.build_cloud import build_cloud
from stylecli.stages.evaluate import evaluate
from stylecli.stages.export import export
from stylecli.stages.info import info
from stylecli.stages.preprocess import preprocess
from stylecli.stages.preview import preview
from stylecli.stages.render_path import render_path
from stylecli.stages.run import run
from stylecli.stages.stylize import stylize
from stylecli.stages.train import train
from stylecli.stages.train_field import train_field
from stylecli.stages.view import view
from stylecli.style.library import bundled_styles

# Huge pages for torch's large tensors. Without them, page faults take half of a CPU convolution.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# Between its operations torch's threads would spin for milliseconds, on cores that kernels need.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

__all__ = [
    "CloudOptions",
    "Compute",
    "FieldOptions",
    "PreprocessOptions",
    "RenderOptions",
    "StyleError",
    "StylizeOptions",
    "TrainOptions",
    "build_cloud",
    "bundled_styles",
    "evaluate",
    "export",
    "info",
    "preprocess",
    "preview",
    "render_path",
    "run",
    "stylize",
    "train",
    "train_field",
    "view",
]
