"""What refinement paints on: points, and the views through which it reaches them."""

from dataclasses import dataclass, replace

import numpy as np

from stylecli.cloud.points import Cloud
from stylecli.geometry.camera import Camera
from stylecli.geometry.paths import tour, usual_camera
from stylecli.hardware.parallel import threaded
from stylecli.render.fast import FastSplatter
from stylecli.render.rules import packed, point_means

_TOUR_VIEWS = 24
_MOST_VIEWS = 150
_SURVEYED_POINTS = 30_000
_SURVEY_PIXELS = 64 * 44
_JITTER = 0.02  # of the frame, so that no pixel grid is printed on the surfaces


@dataclass(frozen=True, eq=False)
class Canvas:
    xyz: np.ndarray
    spacing: np.ndarray
    photo: np.ndarray  # packed (N, 4): the points' own colours
    draft: np.ndarray  # (N, 3): the colours to start from
    cameras: list[Camera]
    # (cameras, sampled points): the share of each camera's frame that each point fills
    shown: np.ndarray
    flat: bool  # one picture, always seen whole

    @staticmethod
    def of_cloud(cloud: Cloud, cameras: list[Camera], draft: np.ndarray) -> "Canvas":
        between = tour(cameras).frames(max(len(cameras), _TOUR_VIEWS), usual_camera(cameras).size)
        views = [*cameras, *between]
        views = views[:: -(-len(views) // _MOST_VIEWS)]
        splatter, every = FastSplatter(cloud.xyz, cloud.spacing), -(-len(cloud) // _SURVEYED_POINTS)

        def survey(camera: Camera) -> np.ndarray:
            small = camera.scaled((_SURVEY_PIXELS / camera.pixels) ** 0.5)
            index, _, pixels = point_means(splatter.map(small), np.ones((*small.size[::-1], 1)), 0)
            # Consecutive points lie together, so a run of them stands for a patch of surface.
            return np.bincount(index // every, pixels, _SURVEYED_POINTS) / small.pixels

        shown = np.array(list(threaded(survey, views, "Choosing views")), np.float32)
        return Canvas(cloud.xyz, cloud.spacing, packed(cloud.rgb), draft, views, shown, flat=False)

    @staticmethod
    def of_picture(photo: np.ndarray, draft: np.ndarray) -> "Canvas":
        """A flat wall with a point for each pixel of the (H, W, 3) pictures."""
        height, width = photo.shape[:2]
        camera = Camera.centred((width, height), width, np.eye(3), np.zeros(3))
        xyz = camera.rays().reshape(-1, 3)
        spacing = np.full(len(xyz), 1 / width, np.float32)
        colours, shown = packed(photo.reshape(-1, 3)), np.ones((1, 1), np.float32)
        return Canvas(xyz, spacing, colours, draft.reshape(-1, 3), [camera], shown, flat=True)

    @property
    def area(self) -> float:
        """How many frames all the surface would fill, each part seen as it typically is."""
        typical = np.square(self.shown).sum(0) / (self.shown.sum(0) + 1e-12)
        return float(typical.sum())

    def visits(self, count: int, random: np.random.Generator) -> list[Camera]:
        """Each next view is the one that shows the most of what has had the least attention."""
        attention = np.zeros(self.shown.shape[1], np.float32)
        closeness = self.shown / (self.shown.max(0) + np.float32(1e-12))
        chosen = []
        for _ in range(count):
            need = self.shown @ np.exp(-attention / (1 + 0.15 * attention.mean()))
            number = int((need * random.uniform(0.7, 1, len(need))).argmax())
            attention += closeness[number]
            camera = self.cameras[number]
            shift = random.uniform(-_JITTER, _JITTER, 2) * camera.size * (not self.flat)
            chosen.append(replace(camera, principal_px=tuple(camera.principal_px + shift)))
        return chosen
