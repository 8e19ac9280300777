from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import stylecli
from stylecli import StylizeOptions
from stylecli.hardware.devices import to_batch
from stylecli.pictures import read_picture
from stylecli.stages import painting
from stylecli.stages.stored import read_cloud, used_cameras
from stylecli.style import losses
from stylecli.style.canvas import Canvas
from stylecli.style.library import find_style
from stylecli.style.refinement import SCHEDULES, Refinement, _specks
from stylecli.style.statistics import STYLE_LAYERS, Moments, Style
from stylecli.style.strokes import moment_gradient
from stylecli.workspace import Workspace
from tests.village import colours_of, held_out_look


@given(st.integers(0, 2**31))
def test_the_moment_gradient_by_hand_is_autograds(seed):
    ours, theirs = torch.rand(2, 1, 200, 6, generator=torch.Generator().manual_seed(seed))
    target = Moments.of(2 * theirs)
    (0.5 * losses.moment_gaps(Moments.of(ours.requires_grad_()), target).mean()).backward()
    found = moment_gradient(ours[0].detach(), target, 0.5)
    torch.testing.assert_close(found, ours.grad[0], atol=1e-7, rtol=1e-3)


def test_a_bright_dot_is_a_speck_and_a_thin_line_is_not():
    picture = torch.zeros(1, 3, 20, 20)
    picture[..., 3, 4] = picture[..., 10, :] = 1
    assert _specks(picture)[0, 0].nonzero().tolist() == [[3, 4]]


def test_standard_is_far_nearer_the_painting_than_draft_and_keeps_the_subject(
    workspace, encoder, monkeypatch
):
    halved = tuple(replace(level, visits=level.visits // 2) for level in SCHEDULES["standard"])
    monkeypatch.setitem(SCHEDULES, "standard", halved)
    made = stylecli.stylize("vangogh", options=StylizeOptions("refined"))
    picture = read_picture(find_style("vangogh"), 360)
    style = Style.of(to_batch(picture, encoder.device), encoder)
    frames = {name: held_out_look(name) for name in ("vangogh", "refined", None)}
    draft, refined = (
        losses.moment_distances(encoder(to_batch(frames[k], encoder.device), STYLE_LAYERS), style)
        for k in ("vangogh", "refined")
    )
    assert refined.square().mean() < 0.5 * draft.square().mean()
    tones = [frames[k].reshape(32, 8, 50, 8, 3).mean((1, 3, 4)).ravel() for k in ("refined", None)]
    assert np.corrcoef(tones)[0, 1] > 0.5
    assert read_picture(workspace.parent / made["picture"]).shape[1] > 2 * 400
    with pytest.raises(stylecli.StyleError, match="refined exists only as point colours"):
        stylecli.render_path("a.mp4", options=stylecli.RenderOptions(decode=True))


def test_visits_reach_all_that_the_cameras_show(scene):
    cloud = read_cloud(Workspace(scene))
    canvas = Canvas.of_cloud(cloud, used_cameras(Workspace(scene)), cloud.rgb)
    visited = canvas.visits(12, np.random.default_rng(0))
    reached = np.zeros(len(cloud), bool)
    for camera in visited:
        reached |= camera.contains(*camera.project(cloud.xyz))
    for camera in canvas.cameras:
        assert reached[camera.contains(*camera.project(cloud.xyz))].mean() > 0.93


def test_a_seed_gives_one_look_even_when_interrupted(workspace, brief, monkeypatch):
    whole = colours_of("harvest")
    assert not np.array_equal(colours_of("harvest", seed=1), whole)
    steps, step = [], Refinement.step

    def interrupted_once(self, number):
        steps.append(number)
        if steps == [0, 1, 2, 3, 4]:
            raise KeyboardInterrupt
        step(self, number)

    monkeypatch.setattr(painting, "_STEPS_A_SAVE", 3)
    monkeypatch.setattr(Refinement, "step", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        colours_of("harvest")
    np.testing.assert_array_equal(colours_of("harvest"), whole)
    assert steps[5] == 3
    assert not (workspace / "refinement.npz").exists()
