"""Algorithm 1 of StylizedNeRF, and a last phase that makes the result sharp.

1. The decoder is tuned to the scene and the styles, and to agree with itself between views.
2. Mutual learning: field and decoder paint the same patch, and each mimics the other.
3. Settling: the grids are fitted to a few whole views, each surface to the one that sees it best.
   The patches before it overlap at random, and their marks average out.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylecli.cloud.points import Cloud
from stylecli.field.model import Field, palette_of
from stylecli.field.patches import Patch, Patches
from stylecli.geometry.camera import Camera
from stylecli.geometry.paths import viewpoints
from stylecli.options import FieldOptions
from stylecli.style.baking import bake
from stylecli.style.losses import CONTENT_LAYER
from stylecli.style.painter import Painter, describe
from stylecli.style.statistics import rows
from stylecli.style.vae import CodeReader
from stylecli.training.objective import Painting, colour_losses, perceptual_losses
from stylecli.training.presets import hold_and_fall, muon_and_adam

_PRE_TRAINING = 0.25  # of the steps
_WEIGHTS = {"consistency": 50.0, "distribution": 0.1, "decoder's mimic": 10.0}
_RATES = {"decoder": 6e-4, "module": 2e-3, "codes": 0.02, "grid": 0.6}
_PAPER_RAYS = 8192  # of a patch; the default's narrow module takes them all


class Learning(nn.Module):
    """Its state, the field's grids and the optimisers are all that a resumed run needs.

    It changes the decoder of the painter's model.
    """

    def __init__(
        self,
        cloud: Cloud,
        cameras: list[Camera],
        painter: Painter,
        reader: CodeReader,
        paintings: list[np.ndarray],
        options: FieldOptions,
    ) -> None:
        super().__init__()
        self._cloud, self._cameras, self._options = cloud, viewpoints(cameras), options
        self._painter, self._paintings = painter, paintings
        self._patches = Patches(cloud, painter, self._cameras)
        self._styles = [describe([(painting, 1.0)], painter.encoder) for painting in paintings]
        self._learning_steps = options.steps_for(len(paintings))
        self._first_mutual = round(_PRE_TRAINING * self._learning_steps)

        with torch.random.fork_rng([]):
            torch.manual_seed(options.seed)
            self.field = field = self._first_field(reader)
            noise = torch.randn(len(self._cameras), *field.means.shape).to(field.means)
        learned = "codes" not in options.without
        self.codes = nn.Parameter(field.means + learned * field.deviations * noise, learned)
        self.decoder = painter.model.decoder.requires_grad_()
        self._named = [
            *(("decoder", optimiser) for optimiser in muon_and_adam(self.decoder)),
            ("module", torch.optim.Adam(field.module.parameters(), betas=(0.9, 0.99))),
            ("codes", torch.optim.Adam([self.codes], betas=(0.0, 0.99))),  # each is seldom met
        ]
        self.optimisers = [optimiser for _, optimiser in self._named]

    def _first_field(self, reader: CodeReader) -> Field:
        field = Field(self._options.preset, len(self._styles), len(self._cloud))
        field.to(self._painter.encoder.device).reader.load_state_dict(reader.state_dict())
        for number, style in enumerate(self._styles):
            field.means[number], field.deviations[number] = field.gaussian(style)
            field.palettes[number] = palette_of(style.colour)
        views = self._patches.views
        field.frame[0] = 1 + max(float(np.linalg.norm(view.position)) for view in views)
        field.frame[1] = float(np.median([view.mean_focal_px for view in views]))
        return field

    def phases(self) -> list[tuple[str, list[Callable[[], None]]]]:
        """Each with its title and its steps, to be taken in order."""
        steps = [partial(self._step, number) for number in range(self._learning_steps)]
        settling = [partial(self._settle, number) for number in range(len(self.field.grids))]
        return [
            ("Tuning the decoder", [*steps[: self._first_mutual]]),
            ("Mutual learning", [*steps[self._first_mutual :]]),
            ("Settling the marks", [] if "settling" in self._options.without else [*settling]),
        ]

    def _step(self, number: int) -> None:
        random = np.random.default_rng([self._options.seed, number])
        view, style = int(random.integers(len(self._cameras))), number % len(self._styles)
        patch, mutual = self._patches.of_view(view, random), number >= self._first_mutual
        tuning = not mutual or "mutual" not in self._options.without
        with torch.set_grad_enabled(tuning):
            painter = self._painter.with_style(self._styles[style])
            painted = painter.decode(patch.features, patch.colours)
        losses = self._painting_losses(painted, patch, style, random) if tuning else []
        if not mutual and "consistency" not in self._options.without:
            other, warp = self._patches.beside(patch, random)
            warped = warp(painter.decode(other.features, other.colours), painted)
            losses.append(_WEIGHTS["consistency"] * F.mse_loss(warped, painted))
        if mutual and len(patch.rays):
            losses += self._mimic_losses(painted, patch, view, style, number, random)
        if losses:
            self._descend(torch.stack(losses).sum(), number)

    def _painting_losses(
        self, painted: Tensor, patch: Patch, style: int, random: np.random.Generator
    ) -> list[Tensor]:
        encoder, described = self._painter.encoder, self._styles[style]
        layout = encoder(patch.colours, [CONTENT_LAYER])[CONTENT_LAYER]
        generator = torch.Generator().manual_seed(int(random.integers(2**31)))
        found = perceptual_losses(painted, layout, described, encoder)
        found |= colour_losses(painted, patch.colours, described, generator)
        return [weight * found[name].mean() for name, weight in Painting.weights.items()]

    def _mimic_losses(
        self,
        painted: Tensor,
        patch: Patch,
        view: int,
        style: int,
        number: int,
        random: np.random.Generator,
    ) -> list[Tensor]:
        field, code = self.field, self.codes[view, style]
        rays = patch.rays if field.sharp else random.permutation(patch.rays)[:_PAPER_RAYS]
        at, colours = field.contracted(patch.xyz[rays]), rows(patch.colours)[0, rays].cpu().numpy()
        ours, theirs = field(at, colours, field.trained(style, code)), rows(painted)[0, rays]
        if field.sharp:
            field.correct(
                style, at, _RATES["grid"] * (theirs.clamp(0, 1) - ours).detach(), exactly=False
            )
        away = (code - field.means[style]) / field.deviations[style]
        # A field that has seen little is blank, and would teach the decoder only to blur.
        trust = (number - self._first_mutual) / (self._learning_steps - self._first_mutual)
        return [
            F.mse_loss(ours, theirs.detach()),
            _WEIGHTS["distribution"] * away.square().mean() / 2,
            _WEIGHTS["decoder's mimic"] * trust * F.mse_loss(theirs, ours.detach()),
        ]

    def _descend(self, loss: Tensor, number: int) -> None:
        self.zero_grad()
        loss.backward()
        tuned = [p for p in self.decoder.parameters() if p.grad is not None]
        nn.utils.clip_grad_norm_(tuned, 1.0)
        for name, optimiser in self._named:
            for group in optimiser.param_groups:
                group["lr"] = _RATES[name] * hold_and_fall(number, self._learning_steps)
            if name != "decoder" or tuned:
                optimiser.step()

    @torch.no_grad()
    def _settle(self, style: int) -> None:
        field, cloud = self.field, self._cloud
        wanted = bake(cloud, self._painter.with_style(self._styles[style]), self._cameras)
        at = field.contracted(cloud.xyz)
        ours = field(at, cloud.rgb / np.float32(255), field.trained(style))
        field.correct(style, at, torch.from_numpy(wanted).to(ours) - ours, exactly=True)
