"""The networks for a stage, and the point features that depend on their weights."""

from contextlib import suppress
from dataclasses import fields

import torch

from stylecli.cloud.points import Cloud
from stylecli.errors import StyleError
from stylecli.files import digest, file_digest
from stylecli.hardware.devices import resolve_device
from stylecli.options import Compute
from stylecli.stages.stored import read_sources
from stylecli.style.features import PAINTED_PIXELS, PointFeatures, back_project
from stylecli.style.model import Scene
from stylecli.style.painter import Painter
from stylecli.style.weights import load_model
from stylecli.workspace import Workspace, write_arrays


class Networks:
    def __init__(self, compute: Compute) -> None:
        device = resolve_device(compute.device)
        self.model, self.encoder = load_model(compute.weights_file, compute.encoder, device)
        self._weights = file_digest(compute.weights_file)

    def features(self, workspace: Workspace, cloud: Cloud) -> tuple[PointFeatures, Scene]:
        """A cache: made again whenever it is missing, damaged, or for another cloud or model."""
        key = digest(workspace.manifest["cloud"]["result"], self._weights, PAINTED_PIXELS)
        with suppress(StyleError):
            arrays = workspace.read_arrays(workspace.features_file)
            if arrays.pop("key") == key:
                scene = [torch.tensor(arrays.pop(field.name)) for field in fields(Scene)]
                return PointFeatures(**arrays), Scene(*(t.to(self.encoder.device) for t in scene))
        features, sample = back_project(cloud, read_sources(workspace), self.model, self.encoder)
        summary = self.model.scene(sample.activations, sample.colours, sample.groups)
        arrays = vars(features) | {k: value.cpu().numpy() for k, value in vars(summary).items()}
        write_arrays(workspace.features_file, key=key, **arrays)
        return features, summary

    def painter(
        self,
        workspace: Workspace,
        cloud: Cloud,
        stroke_size: float = 1.0,
        renderer: str | None = None,
    ) -> Painter:
        features, scene = self.features(workspace, cloud)
        return Painter(cloud, features, scene, self.model, self.encoder, stroke_size, renderer)
