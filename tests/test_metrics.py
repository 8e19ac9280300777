import json
import shutil

import numpy as np
import pytest
import torch

from stylecli.cloud.build import build
from stylecli.demo.raycast import photograph, true_depth
from stylecli.hardware.devices import to_batch
from stylecli.metrics import protocol
from stylecli.metrics.fidelity import psnr, ssim
from stylecli.metrics.lpips import Lpips
from stylecli.metrics.warp import Warp
from stylecli.render.fast import FastSplatter
from stylecli.render.rules import packed
from stylecli.style.painter import describe
from tests.browser import needs_chromium, opened
from tests.village import CAMERAS, cli, exact_sources

NAME = "&lt;b&gt; [red] & co"
CPU = torch.device("cpu")


def test_the_warp_aligns_views_of_the_exact_geometry_and_masks_the_hidden():
    cameras = CAMERAS[4:6]
    ours, other = (to_batch(photograph(camera), CPU) for camera in cameras)
    depths = [np.minimum(true_depth(camera), 1e5) for camera in cameras]
    warp = Warp(cameras[0], depths[0], cameras[1], depths[1])
    assert 0.75 < warp.coverage < 0.97
    assert psnr(warp(other, ours), ours) > 28 > psnr(other, ours) + 10


def test_psnr_and_ssim_have_their_textbook_values():
    grey = torch.full((1, 3, 32, 32), 0.5)
    assert psnr(grey, grey + 0.1) == pytest.approx(20, abs=1e-3)
    assert ssim(grey, grey + 0.1) == pytest.approx(0.6001 / 0.6101, abs=1e-3)


def test_lpips_counts_only_what_is_inside_its_mask(encoder):
    lpips, picture = Lpips(encoder), to_batch(photograph(CAMERAS[0]), CPU)
    changed = torch.cat([picture[..., :300], 1 - picture[..., 300:]], dim=-1)
    first, second = lpips.features(picture), lpips.features(changed)
    left = (torch.arange(400) < 100).expand(1, 1, 256, 400)
    assert lpips.distance(first, second, left) < 1e-4
    assert lpips.distance(first, second, left.flip(-1)) > 0.4


def test_lpips_has_the_reference_packages_value(encoder):
    lpips = Lpips(encoder)
    first, second = (lpips.features(to_batch(photograph(c), CPU)) for c in CAMERAS[:2])
    # From lpips 0.1.4, LPIPS(net="vgg"), by `make parity`.
    assert lpips.distance(first, second) == pytest.approx(0.370729, abs=1e-4)


def test_a_flickering_video_scores_worse_than_a_steady_one(encoder):
    sources = exact_sources(CAMERAS[3:6])
    cloud, random = build(sources, 1_000_000), np.random.default_rng(0)
    splatter = FastSplatter(cloud.xyz, cloud.spacing)
    steady = protocol.drawing(splatter, packed(cloud.rgb), CPU)
    drawings = {
        "steady": steady,
        "flickering": lambda view: (
            steady(view) * to_batch(random.uniform(0.6, 1, (1, 1, 3)), CPU).float()
        ),
    }
    sets = protocol.frame_sets([source.camera for source in sources])[2:3]
    style = describe([(photograph(CAMERAS[0]), 1)], encoder)
    found = protocol.measure_videos(splatter, sets, drawings, style, steady, encoder)
    calm, restless = (found[name]["consistency"]["short"] for name in drawings)
    assert restless["rmse"] > 3 * calm["rmse"]
    assert restless["lpips"] > 3 * calm["lpips"]


@pytest.fixture(scope="module")
def evaluated(painted, tmp_path_factory):
    workspace = shutil.copytree(painted, tmp_path_factory.mktemp("evaluated") / "workspace")
    cli("stylize", "--style=vangogh", "--quality=draft", "--name", NAME, "-w", workspace)
    return workspace, json.loads(cli("evaluate", "--json", "-w", workspace).stdout)


@needs_chromium
def test_the_report_stands_alone_and_keeps_names_as_text(evaluated, tmp_path):
    workspace, look = evaluated
    assert cli("evaluate", "--report", "report.html", "-w", workspace).stdout == "report.html\n"
    with opened((tmp_path / "report.html").as_uri(), (1100, 800)) as page:
        assert page.locator("h1").inner_text() == page.title() == NAME
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 15
        assert page.locator("polyline").count() == 6
        cells = page.locator("tr", has_text="style loss").locator("td").all_inner_texts()
        assert cells[1] == f"{look['style_loss']:.3f}"


def test_a_look_is_steadier_than_frames_stylized_alone_and_as_stylized(evaluated):
    workspace, look = evaluated
    alone, photo = look["baselines"]["per_frame"], look["baselines"]["photo"]
    for gap in ("short", "long"):
        ours, theirs = look["consistency"][gap], alone["consistency"][gap]
        assert ours["rmse"] < theirs["rmse"] / 2
        assert ours["lpips"] < theirs["lpips"] / 2
        assert ours["coverage"] == theirs["coverage"] > 0.7
    assert look["style_loss"] < min(1.75 * alone["style_loss"], 0.7 * photo["style_loss"])
    assert photo["content_loss"] == 0 < look["content_loss"]
    assert look["holdout"]["psnr"] > 25
    assert look["holdout"]["ssim"] > 0.8
    assert look["holdout"]["lpips"] < 0.2
    table = cli("evaluate", "-w", workspace)
    assert "already evaluated" in table.stderr
    assert f"{look['style_loss']:.3f}" in table.stderr
