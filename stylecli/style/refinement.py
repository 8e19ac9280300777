"""Brushwork: optimising the points' colours through the renderer, from coarse to fine.

Every step looks through another camera, so no view leaves a seam, and the strokes hold up
between the photos. A step is shaped in the picture, then carried to the points by the transpose
of the splatter.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stylecli.hardware.devices import to_batch
from stylecli.hardware.kernels import f32, kernel
from stylecli.render import held, make_splatter
from stylecli.render.holes import whole_picture
from stylecli.render.rules import packed
from stylecli.style.canvas import Canvas
from stylecli.style.encoder import Encoder
from stylecli.style.painter import Paintings
from stylecli.style.strokes import Strokes


@dataclass(frozen=True)
class Level:
    pixels: int  # of a view
    visits: int  # steps for each frame's worth of surface
    rates: tuple[float, float]  # the size of its first and last step
    deep: bool = True  # whether large shapes count, or only fine marks


SCHEDULES = {
    "standard": (
        Level(320 * 216, 20, (0.5, 0.25)),
        Level(512 * 344, 17, (0.4, 0.2)),
        Level(800 * 536, 8, (0.25, 0.1), deep=False),
    ),
    "best": (
        Level(224 * 152, 20, (0.4, 0.25)),
        Level(352 * 240, 44, (0.5, 0.2)),
        Level(544 * 368, 50, (0.4, 0.15)),
        Level(800 * 536, 28, (0.3, 0.1)),
        Level(1024 * 688, 10, (0.15, 0.05), deep=False),
    ),
}
PREVIEW = (Level(272 * 184, 14, (0.6, 0.3)), Level(480 * 324, 6, (0.4, 0.2), deep=False))

_AREA = (2.0, 8.0)  # the least and most frames of surface that the steps are counted for
_SHORTEST_SIDE_PX = 32
_MOMENTUM = 0.7
_BANDS = (0.38, 0.3, 0.18, 0.1, 0.05)  # a step's size at each scale, from one pixel up
_CALM = 0.3  # of the mean gradient: where there is less, steps are smaller
_PEAK = 2.0  # times the step around it: more at one pixel would grow into a bright dot
_SPECK = 0.08  # a dot may be this much brighter than all that surrounds it
_EDGE_PX = 10  # over which a step fades out, since the encoder sees a frame there
# Points are drawn to the pixels that show them. Or they would drift apart in ways that cancel out
# at the size of a view, and show as noise in a larger frame.
_COHESION = 0.35
_UNSHOWN, _HALF_TRUSTED = 1e-4, 0.02  # pixels that a point fills


class Refinement:
    """`state` and the number of steps done are all that an interrupted run needs to go on."""

    def __init__(
        self,
        canvas: Canvas,
        paintings: Paintings,
        encoder: Encoder,
        levels: tuple[Level, ...],
        stroke_size: float = 1.0,
        seed: int = 0,
    ) -> None:
        self._canvas, self._device, self._seed = canvas, encoder.device, seed
        self.state = np.stack([packed(canvas.draft), np.zeros_like(canvas.photo)])  # and momentum
        self._splatter = make_splatter(canvas.xyz, canvas.spacing, self._device.type)
        self._photo = held(canvas.photo, self._device.type)
        random, area = (
            np.random.default_rng(seed),
            1 if canvas.flat else np.clip(canvas.area, *_AREA),
        )
        # Photos smaller than the finest level have every level smaller by as much.
        scale = min(1, max(camera.pixels for camera in canvas.cameras) / levels[-1].pixels) ** 0.5
        self._plan = []
        for level in levels:
            # Large strokes come half from a smaller view, which can see them whole.
            pixels = level.pixels * scale / max(stroke_size, 1)
            pixels = min(pixels, max(camera.pixels for camera in canvas.cameras))
            strokes = Strokes(paintings, encoder, pixels * stroke_size**2, level.deep)
            cameras = canvas.visits(round(level.visits * area), random)
            for camera, rate in zip(cameras, np.linspace(*level.rates, len(cameras)), strict=True):
                zoom = max((pixels / camera.pixels) ** 0.5, _SHORTEST_SIDE_PX / min(camera.size))
                self._plan.append((camera.scaled(zoom, 8), strokes, rate))
        self.steps = len(self._plan)

    @property
    def state(self) -> np.ndarray:
        return self._state if isinstance(self._state, np.ndarray) else self._state.cpu().numpy()

    @state.setter
    def state(self, values: np.ndarray) -> None:
        self._state = held(values, self._device.type)

    @property
    def colours(self) -> np.ndarray:
        return self.state[0, :, :3]

    def step(self, number: int) -> None:
        camera, strokes, rate = self._plan[number]
        view = self._splatter.map(camera)
        picture, photo = (
            to_batch(whole_picture(view, values)[..., :3], self._device)
            for values in (self._state[0], self._photo)
        )
        generator = torch.Generator().manual_seed(self._seed * 1_000_003 + number)
        gradient = strokes.gradient(picture, photo, generator, with_content=number % 2 == 0)
        change = _shaped(gradient, strokes.palette) + _specks(picture) / rate
        if not self._canvas.flat:
            down, across = (_edge_fade(side, self._device) for side in change.shape[2:])
            change *= down[:, None] * across
        pulls = F.pad((change - _COHESION * picture)[0].permute(1, 2, 0), (0, 1), value=1.0)
        if isinstance(self._state, np.ndarray):
            _move(*view.gather(pulls.contiguous().numpy()), self._state, f32(rate))
        else:
            _move_plainly(*view.gather(pulls), self._state, float(rate))


def refine_picture(
    photo: np.ndarray,
    draft: np.ndarray,
    paintings: Paintings,
    encoder: Encoder,
    levels: tuple[Level, ...],
) -> np.ndarray:
    """The same optimisation for one (H, W, 3) picture."""
    refinement = Refinement(Canvas.of_picture(photo, draft), paintings, encoder, levels)
    for number in range(refinement.steps):
        refinement.step(number)
    return refinement.colours.reshape(draft.shape)


def _specks(picture: Tensor) -> Tensor:
    """How far pixels outshine a ring around them. A line crosses its ring, and is left alone.

    A few glaring dots are the cheapest way to a painting's contrast, and look like dust.
    """
    grey = F.pad(picture.mean(1, keepdim=True), (2, 2, 2, 2), mode="replicate")
    height, width = picture.shape[2:]
    ring = [(y, x) for y in range(5) for x in range(5) if 2 in (abs(y - 2), abs(x - 2))]
    around = reduce(torch.maximum, (grey[..., y : y + height, x : x + width] for y, x in ring))
    return 2 * (grey[..., 2:-2, 2:-2] - around - _SPECK).clamp_min(0)


def _edge_fade(length: int, device: torch.device) -> Tensor:
    at = torch.arange(length, device=device)
    return (torch.minimum(at, length - 1 - at) / _EDGE_PX).clamp(max=1)


def _shaped(gradient: Tensor, palette: Tensor) -> Tensor:
    """A step of even size over scales and places, along the colours that the painting has.

    The raw gradient is mostly pixel noise, and would take hundreds of steps to move a stroke.
    """
    levels = [F.conv2d(gradient, palette[..., None, None])]
    for _ in _BANDS[1:]:
        levels.append(F.interpolate(levels[-1], scale_factor=0.5, mode="bilinear", antialias=True))
    step = torch.zeros_like(levels[-1])
    for level, weight in zip(levels[::-1], _BANDS[::-1], strict=True):
        size = level.shape[2:]
        power = level.square().mean(1, keepdim=True)
        around = F.adaptive_avg_pool2d(power, (-(-size[0] // 8), -(-size[1] // 8)))
        scale = (around + _CALM * power.mean() + 1e-30).rsqrt()
        step = F.interpolate(step, size, mode="bilinear")
        level = level * F.interpolate(scale, size, mode="bilinear")
        step += weight * level * (1 + level.square().mean(1, keepdim=True) / _PEAK**2).rsqrt()
    return F.conv2d(step, palette[..., None, None])


@kernel
def _move(index: np.ndarray, sums: np.ndarray, state: np.ndarray, rate: float) -> None:
    """Descend with momentum. A point that the view barely shows barely moves."""
    colours, momentum = state[0], state[1]
    for k in range(len(index)):
        shown = sums[k, 3]
        if shown > f32(_UNSHOWN):
            point, trust = index[k], shown / (shown + f32(_HALF_TRUSTED))
            for c in range(3):
                pull = sums[k, c] / shown + f32(_COHESION) * colours[point, c]
                momentum[point, c] += trust * f32(1 - _MOMENTUM) * (pull - momentum[point, c])
                moved = colours[point, c] - rate * trust * momentum[point, c]
                colours[point, c] = min(max(moved, f32(0)), f32(1))


def _move_plainly(index: Tensor, sums: Tensor, state: Tensor, rate: float) -> None:
    """The twin of `_move`, for a GPU."""
    (colours, momentum), shown = state[:, index, :3], sums[:, 3:]
    trust = (shown > _UNSHOWN) * shown / (shown + _HALF_TRUSTED)
    pull = sums[:, :3] / shown.clamp_min(_UNSHOWN) + _COHESION * colours
    momentum += trust * (1 - _MOMENTUM) * (pull - momentum)
    state[:, index, :3] = torch.stack([(colours - rate * trust * momentum).clamp(0, 1), momentum])
