"""The one fixed protocol by which a look is measured. docs/evaluation.md explains it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stylecli import progress
from stylecli.geometry.camera import Camera
from stylecli.geometry.paths import tour, usual_camera
from stylecli.hardware.devices import to_batch
from stylecli.metrics.fidelity import psnr, ssim
from stylecli.metrics.lpips import Lpips
from stylecli.metrics.warp import Warp
from stylecli.render import held
from stylecli.render.holes import draw_whole
from stylecli.render.rules import RenderMap, Splatter
from stylecli.style import losses
from stylecli.style.encoder import Encoder
from stylecli.style.features import painted_view
from stylecli.style.statistics import STYLE_LAYERS, Style

FRAME_STEP = 0.01  # of the scene's depth: a walk at 1.2 m/s, 4 m away, at 30 frames a second
GAPS = {"short": 1, "long": 7}
SAMPLES = 6

Drawing = Callable[[Camera], Tensor]  # one way to make a (1, 3, H, W) frame


class Remembering:
    """A splatter that maps the cameras of a frame set once, however many drawings ask."""

    def __init__(self, splatter: Splatter) -> None:
        self._map = lru_cache(len(GAPS) + 1)(splatter.map)

    def map(self, camera: Camera) -> RenderMap:
        return self._map(camera)


def drawing(splatter: Splatter, colours: np.ndarray, device: torch.device) -> Drawing:
    """Frames of packed point colours."""
    values = held(colours, device.type)
    return lambda camera: to_batch(draw_whole(splatter, camera, values)[..., :3], device)


def frame_sets(cameras: list[Camera], gaps: Iterable[int] = GAPS.values()) -> list[list[Camera]]:
    """For each sample along the tour: frame t, then t minus each gap."""
    path, size = tour(cameras), painted_view(usual_camera(cameras)).size
    back = FRAME_STEP * np.array([0, *gaps])
    ends = np.linspace(back.max(), max(path.length, back.max()), 2 * SAMPLES + 1)[1::2]
    return [path.cameras(end - back, size) for end in ends]


@torch.no_grad()
def measure_videos(
    splatter: Splatter,
    sets: list[list[Camera]],
    drawings: dict[str, Drawing],
    style: Style,
    photo: Drawing,
    encoder: Encoder,
) -> dict[str, dict[str, Any]]:
    """Each drawing's consistency, and its losses against the style and the photo."""
    lpips = Lpips(encoder)
    found: dict[tuple[str, ...], list[float]] = defaultdict(list)
    along: dict[tuple[str, str], list[float | None]] = defaultdict(list)
    for now, *earlier in progress.track(sets, "Measuring frames"):
        depth = splatter.map(now).depth
        warps = [Warp(now, depth, camera, splatter.map(camera).depth) for camera in earlier]
        content = encoder(photo(now), [losses.CONTENT_LAYER])[losses.CONTENT_LAYER]
        for name, draw in drawings.items():
            frame = draw(now)
            maps, features = encoder(frame, STYLE_LAYERS), lpips.features(frame)
            found[name, "style"].append(losses.moment_distances(maps, style).square().mean().item())
            found[name, "content"].append(
                losses.content_loss(maps[losses.CONTENT_LAYER], content).item()
            )
            for gap, warp, other in zip(GAPS, warps, earlier, strict=True):
                found[name, gap, "coverage"].append(warp.coverage)
                if warp.coverage:
                    warped, mask = warp(draw(other), frame), warp.mask.to(frame.device)
                    squares = (warped - frame).square().mean(1, keepdim=True)[mask]
                    found[name, gap, "rmse"].append(squares.mean().sqrt().item())
                    distance = lpips.distance(features, lpips.features(warped), mask)
                    found[name, gap, "lpips"].append(distance)
                along[name, gap].append(distance if warp.coverage else None)

    def mean(*key: str) -> float | None:
        return float(np.mean(found[key])) if found[key] else None

    return {
        name: {
            "consistency": {
                gap: {
                    measure: mean(name, gap, measure) for measure in ("lpips", "rmse", "coverage")
                }
                | {"along": along[name, gap]}
                for gap in GAPS
            },
            "style_loss": mean(name, "style"),
            "content_loss": mean(name, "content"),
        }
        for name in drawings
    }


@torch.no_grad()
def measure_holdout(
    pairs: Iterable[tuple[np.ndarray, np.ndarray]], encoder: Encoder
) -> dict[str, float]:
    """Of rendered frames beside their photos, over all pixels."""
    lpips = Lpips(encoder)
    scores = []
    for pair in pairs:
        drawn, photo = (to_batch(picture, encoder.device) for picture in pair)
        distance = lpips.distance(lpips.features(drawn), lpips.features(photo))
        scores.append([psnr(drawn, photo), ssim(drawn, photo), distance])
    return dict(zip(("psnr", "ssim", "lpips"), np.mean(scores, axis=0).tolist(), strict=True))
