"""The networks for a stage, and the point features that depend on their weights."""

from contextlib import suppress

from stylecli.cloud.points import Cloud
from stylecli.devices import resolve_device
from stylecli.errors import StyleError
from stylecli.files import digest, file_digest
from stylecli.options import Compute
from stylecli.stages.stored import read_sources, used_cameras
from stylecli.style.encoder import Encoder
from stylecli.style.features import PAINTED_PIXELS, PointFeatures, back_project
from stylecli.style.model import StyleModel
from stylecli.style.painter import Painter
from stylecli.workspace import Workspace, write_arrays


class Networks:
    def __init__(self, compute: Compute) -> None:
        self.encoder = Encoder(compute.encoder, resolve_device(compute.device))
        self.model = StyleModel.load(compute.weights_file, self.encoder)
        self._weights = file_digest(compute.weights_file)

    def features(self, workspace: Workspace, cloud: Cloud) -> PointFeatures:
        """A cache: made again whenever it is missing, damaged, or for another cloud or model."""
        key = digest(workspace.manifest["cloud"]["result"], self._weights, PAINTED_PIXELS)
        with suppress(StyleError):
            arrays = workspace.read_arrays(workspace.features_file)
            if arrays.pop("key") == key:
                return PointFeatures(**arrays)
        features = back_project(cloud, read_sources(workspace), self.model, self.encoder)
        write_arrays(workspace.features_file, key=key, **vars(features))
        return features

    def painter(self, workspace: Workspace, cloud: Cloud, stroke_size: float = 1.0) -> Painter:
        features, cameras = self.features(workspace, cloud), used_cameras(workspace)
        return Painter(cloud, features, cameras, self.model, self.encoder, stroke_size)
