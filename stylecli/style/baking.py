"""Painting a few views and keeping the result as the points' colours."""

import heapq

import numpy as np
from PIL import Image
from scipy import ndimage

from stylecli.cloud.points import Cloud, nearest
from stylecli.geometry.camera import Camera
from stylecli.geometry.slant import obliquity
from stylecli.hardware.devices import side_by_side
from stylecli.hardware.kernels import f32, kernel
from stylecli.hardware.parallel import threaded
from stylecli.render.rules import RenderMap, Splatter, point_means
from stylecli.style.painter import Painter

_BORDER = 0.12  # of the short side, over which a view's claim fades out
# A view takes a point over, gradually, when it sees it this many times as well. Averaging equal
# views instead would wash out the marks in which they differ.
_TAKE_OVER = (1.25, 1.7)
_WORTH_A_VIEW = 0.015  # share of its frame that a view must improve
_OCCLUDER = 1.25  # ratio of depths
# Carrying marks to the points, and drawing them again, blurs them by about what this undoes.
_SHARPENING = 0.65
_SURVEY_PIXELS = 160 * 108


def _claims(view: RenderMap, camera: Camera) -> np.ndarray:
    """(H, W): how well the view sees each pixel's surface: near, square on, and in the clear."""
    step = max(1, round((camera.pixels / _SURVEY_PIXELS) ** 0.5))
    depth = view.depth[::step, ::step].copy()
    # Marks that outline something nearer would stay behind on this surface as a ghost.
    outlined = depth > _OCCLUDER * ndimage.minimum_filter(depth, 7)
    handicap = obliquity(depth, camera.mean_focal_px / step, 4.0) * np.where(outlined, 3, 1)
    smooth = Image.fromarray(ndimage.gaussian_filter(handicap.astype(np.float32), 2))
    handicap = np.asarray(smooth.resize(camera.size, Image.Resampling.BILINEAR))
    height, width = view.depth.shape
    x, y = (np.arange(n, dtype=np.float32) + 0.5 for n in (width, height))
    inset = np.minimum(np.minimum(x, width - x), np.minimum(y, height - y)[:, None])
    fade = np.minimum(inset / np.float32(_BORDER * min(width, height)), 1)
    return fade * np.float32(camera.mean_focal_px / max(camera.size)) / (view.depth * handicap)


@kernel
def _share(claim: np.ndarray, held: np.ndarray) -> np.ndarray:
    low, high = _TAKE_OVER
    return np.clip((claim / (held + f32(1e-12)) - f32(low)) / f32(high - low), 0, 1)


@kernel
def _take_over(index: np.ndarray, means: np.ndarray, colours: np.ndarray, held: np.ndarray) -> None:
    """`means` are a view's colour and claim for the points in `index`."""
    shares = _share(means[:, 3], held[index])
    for k, point in enumerate(index):
        for c in range(3):
            colours[point, c] += shares[k] * (means[k, c] - colours[point, c])
        held[point] += shares[k] * (means[k, 3] - held[point])


def _covering_views(splatter: Splatter, count: int, cameras: list[Camera]) -> list[Camera]:
    """Few cameras that between them see the splatter's `count` points well, best first."""

    def survey(camera: Camera) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        small = camera.scaled((_SURVEY_PIXELS / camera.pixels) ** 0.5)
        view = splatter.map(small)
        index, claim, pixels = point_means(view, _claims(view, small)[..., None])
        return index, claim[:, 0], pixels / _SURVEY_PIXELS

    surveys = list(threaded(survey, cameras, None))
    held, best = np.zeros(count, np.float32), np.zeros(count, np.float32)
    for index, claim, _ in surveys:
        best[index] = np.maximum(best[index], claim)
    chosen: list[Camera] = []
    queue = [(-np.inf, number) for number in range(len(cameras))]
    while queue:  # lazily greedy: a view's gain only falls as others are chosen
        _, number = heapq.heappop(queue)
        index, claim, area = surveys[number]
        gain = float(
            _share(claim, held[index]) @ (area * np.where(held[index], 1, claim / best[index]))
        )
        if queue and -gain > queue[0][0]:
            heapq.heappush(queue, (-gain, number))
        elif gain > _WORTH_A_VIEW or not chosen:
            held[index] = np.maximum(held[index], claim)
            chosen.append(cameras[number])
    return chosen


def bake(cloud: Cloud, painter: Painter, cameras: list[Camera]) -> np.ndarray:
    """(N, 3) float32 colours. Points that no camera sees take their nearest neighbour's."""
    colours, held = _baked(len(cloud), painter, cameras, "Painting")
    if cloud.sky.any():  # alone, so that it carries no outline of what stands before it
        sky, sky_held = _baked(len(cloud), painter.only(cloud.sky), cameras, "Painting the sky")
        colours[sky_held > 0], held[cloud.sky] = sky[sky_held > 0], sky_held[cloud.sky]
    painted, bare = np.flatnonzero(held)[::5], np.flatnonzero(held == 0)
    colours[bare] = colours[painted[nearest(cloud.xyz[painted], cloud.xyz[bare])]]
    return colours


def _baked(
    count: int, painter: Painter, cameras: list[Camera], title: str
) -> tuple[np.ndarray, np.ndarray]:
    """The points' colours, and the claims of the views that gave them."""
    colours, held = np.zeros((count, 3), np.float32), np.zeros(count, np.float32)

    def painted(camera: Camera) -> tuple[np.ndarray, ...]:
        view = painter.splatter.map(camera)
        return point_means(
            view, np.dstack([painter.paint(camera, _SHARPENING), _claims(view, camera)])
        )

    views = _covering_views(painter.anchors, count, cameras)
    for index, means, _ in side_by_side(painted, views, title):
        _take_over(index, means, colours, held)
    return colours, held
