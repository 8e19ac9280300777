"""Training examples from a workspace: real projections, with their holes, of a real cloud."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from stylecli.geometry.paths import viewpoints
from stylecli.pictures import resized, to_bytes
from stylecli.render.fast import FastSplatter
from stylecli.render.holes import draw_whole, frame_bytes
from stylecli.render.rules import packed
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.stored import read_cloud, read_sources
from stylecli.style.encoder import Encoder
from stylecli.style.features import PointFeatures, back_project, painted_view
from stylecli.style.model import MARGIN_PX, StyleModel
from stylecli.workspace import Workspace

_MOST_FEATURES = 600_000  # of a scene, as in the paper; each takes 1 kB


class TrainingScene:
    """With `real`, a picture is the photo that the view should match. Otherwise it is a render."""

    def __init__(self, folder: Path, model: StyleModel, encoder: Encoder, real: bool) -> None:
        with Workspace(folder).locked() as space:
            ensure_cloud(space)
            cloud, self._sources = read_cloud(space), read_sources(space)
            self.identity = space.preprocessed()["result"]
        features, self.sample = back_project(cloud, self._sources, model, encoder, compress=False)
        every = -(-len(features.index) // _MOST_FEATURES)
        features = PointFeatures(**{name: part[::every] for name, part in vars(features).items()})
        features = replace(features, spacing=features.spacing * np.float32(every**0.5))
        self._projector = features.projector(cloud, model.architecture, "cpu")
        self._values, self._channels = packed(features.values), features.values.shape[1]
        self._splatter, self._colours = FastSplatter(cloud.xyz, cloud.spacing), packed(cloud.rgb)
        cameras = [source.camera for source in self._sources]
        self._cameras = cameras if real else viewpoints(cameras)
        self._real, self._cell_px = real, model.architecture.cell_px

    def crop(self, side: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A uint8 picture with MARGIN_PX around it, and the float16 features of its inside."""
        number, whole = random.integers(len(self._cameras)), side + 2 * MARGIN_PX
        view = painted_view(self._cameras[number])
        view = view.scaled(max(1, whole / min(view.size)))
        left, top = (int(random.integers(length - whole + 1)) for length in view.size)
        if self._real:
            photo = resized(to_bytes(self._sources[number].colour()), view.size)
            picture = photo[top : top + whole, left : left + whole]
        else:
            window = view.window(left, top, whole)
            picture = frame_bytes(draw_whole(self._splatter, window, self._colours))
        inside = view.window(left + MARGIN_PX, top + MARGIN_PX, side).scaled(1 / self._cell_px)
        cells = draw_whole(self._projector, inside, self._values)
        return picture, cells[..., : self._channels].astype(np.float16)
