"""The GPU's code, held to the CPU's. Without a GPU, it runs on CPU tensors in Triton's interpreter.

These need neither pycolmap nor ffmpeg.
"""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import stylecli
from stylecli import Compute, render
from stylecli.cloud.build import build
from stylecli.demo.raycast import walk
from stylecli.depth import patchmatch
from stylecli.depth.check import index_transfer, parallax
from stylecli.depth.matching import WIDE_SEARCH, Search, Sources, pack_corners
from stylecli.hardware import gpu
from stylecli.pictures import read_picture, to_bytes
from stylecli.render.fast import FastSplatter
from stylecli.render.holes import draw_whole, frame_bytes
from stylecli.render.plain import PlainSplatter
from stylecli.render.rules import packed
from stylecli.style.canvas import Canvas
from stylecli.style.features import back_project
from stylecli.style.library import find_style
from stylecli.style.painter import Painter
from stylecli.style.refinement import Level, Refinement
from stylecli.style.weights import load_model
from tests.test_splatter import camera_at, gathered, scattered, seeds
from tests.village import exact_sources, psnr

pytest.importorskip("triton")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(scope="module")
def sources():
    return exact_sources(walk(4, (160, 104), arc_deg=15))


@pytest.mark.parametrize("channels", [3, 6])
def test_triton_splats_equal_their_plain_twin(channels):
    from stylecli.render.cuda import CudaSplatter

    xyz, spacing = scattered(random := np.random.default_rng(channels), 700)
    spacing = np.minimum(spacing, abs(xyz[:, 2]) / 10)  # the interpreter takes long over wide ones
    values = packed(random.random((len(xyz), channels)))
    views = [kind(xyz, spacing, DEVICE).map(camera_at()) for kind in (CudaSplatter, PlainSplatter)]
    picture = views[1].draw(values)
    assert np.isclose(*(gathered(v, picture, len(xyz)) for v in views), atol=1e-3).mean() > 0.998
    assert np.isclose(views[0].depth, views[1].depth, rtol=1e-5).mean() > 0.998
    assert np.isclose(views[0].draw(values), picture, atol=1e-3).mean() > 0.998


@given(seeds, st.integers(1, 70), st.integers(1, 50), st.integers(1, 6))
def test_a_frame_is_finished_on_the_device_as_on_the_cpu(random, width, height, channels):
    xyz, spacing = scattered(random)
    far = np.where(random.random(len(xyz)) < 0.6, np.float32(30), 1)  # sky, with leaks of it
    scene, camera = (xyz * far[:, None], spacing * far / 3), camera_at(size=(width, height))
    values = packed(random.random((len(xyz), channels)))
    ours = draw_whole(PlainSplatter(*scene, DEVICE), camera, torch.tensor(values, device=DEVICE))
    wanted = draw_whole(FastSplatter(*scene), camera, values)
    assert np.isclose(ours.cpu(), wanted, atol=2e-3).mean() > 0.99
    if channels == 3:
        assert psnr(frame_bytes(ours), frame_bytes(wanted)) > 35


def test_painting_and_brushwork_on_tensors_give_what_kernels_do(sources, encoder_file, monkeypatch):
    cloud, paintings = build(sources, 1_000_000), [(read_picture(find_style("vangogh")), 1)]
    canvas = Canvas.of_cloud(cloud, [source.camera for source in sources], cloud.rgb)
    canvas = replace(canvas, shown=canvas.shown / 100)

    def results(device):
        model, encoder = load_model(Compute().weights_file, encoder_file, torch.device(device))
        features, sample = back_project(cloud, sources, model, encoder)
        scene = model.scene(sample.activations, sample.colours, sample.groups)
        painter = Painter(cloud, features, scene, model, encoder, 1).in_style(paintings)
        refinement = Refinement(canvas, paintings, encoder, (Level(96 * 64, 1, (0.8, 0.6)),))
        for step in range(refinement.steps):
            refinement.step(step)
        return painter.frame(sources[1].camera), to_bytes(refinement.colours)

    wanted = results("cpu")
    monkeypatch.setattr(render, "_NUMBA_DEVICE", None)
    frame, colours = results(DEVICE)
    assert psnr(frame, wanted[0]) > 28
    assert psnr(colours, wanted[1]) > psnr(cloud.rgb, wanted[1]) + 3


def matching_problem(sources):
    """The second photo against the others, from planes that are up to a third off."""
    ours, *others = (sources[k] for k in (1, 0, 2, 3))
    greys = [source.colour().mean(2) for source in (ours, *others)]
    corners = np.zeros((3, greys[0].size), np.uint64)
    for grey, row in zip(greys[1:], corners, strict=True):
        pack_corners(grey, row)
    theirs = Sources(
        corners,
        np.float32([1 / other.depth().depth.ravel() for other in others]),
        np.int32([other.camera.size for other in others]),
        np.array([index_transfer(ours.camera, other.camera) for other in others]),
        np.float32([parallax(ours.camera, other.camera) for other in others]),
    )
    random, truth = np.random.default_rng(0), 1 / ours.depth().depth
    noise = random.uniform(-1, 1, (3, 2003)).astype(np.float32)
    search = Search(
        noise, np.zeros(3, "f4"), 4.0, ours.camera.mean_focal_px, 1, WIDE_SEARCH, 0.1, 0.04
    )
    planes = np.zeros((3, *truth.shape), np.float32)
    planes[0] = truth * random.uniform(0.67, 1.33, truth.shape)
    colour = np.ascontiguousarray(np.moveaxis(ours.colour(), -1, 0))
    return truth, planes, (colour, greys[0], theirs, search)


def test_triton_finds_depth_as_well_as_the_cpu_and_rates_it_alike(monkeypatch):
    from stylecli.depth import cuda

    if DEVICE == "cpu":
        monkeypatch.setattr(cuda, "_BLOCK", 2**14)
    truth, start, given = matching_problem(exact_sources(walk(4, (128, 80), arc_deg=15)))
    found, solid = [start.copy(), start.copy()], truth > 0.3
    rated = [patchmatch.improve(found[0], *given), cuda.improver(DEVICE)(found[1], *given)]
    before, cpu, triton = (
        (abs(p[0] - truth) < 0.05 * truth)[solid].mean() for p in (start, *found)
    )
    assert triton > 0.97 * cpu > 3 * before
    same = solid & (abs(found[0][0] - found[1][0]) < 0.005 * truth)
    for ours, theirs in zip(*rated, strict=True):
        assert np.median(abs(ours - theirs)[same]) < 0.15 * np.median(ours[same])


def test_preprocess_hands_its_rounds_to_the_gpu_and_the_cpu_takes_over(photos, monkeypatch, caplog):
    pytest.importorskip("pycolmap")
    from stylecli.depth import cuda

    def crowded(planes, colour, grey, sources, search):
        raise torch.OutOfMemoryError

    stage = sys.modules["stylecli.stages.preprocess"]
    monkeypatch.setattr(stage, "device_kind", lambda name: "cuda" if name == "auto" else name)
    monkeypatch.setattr(gpu, "has_triton", lambda device: device == "cuda")
    monkeypatch.setattr(cuda, "improver", lambda device: crowded)
    made = stylecli.preprocess(photos, options=stylecli.PreprocessOptions(max_size=200))
    assert "going on with the CPU" in caplog.text
    assert len(list(Path("workspace/depth").iterdir())) == made["images_registered"] >= 5


def test_the_kernels_compile_for_a_gpu(tmp_path):
    plain = {**os.environ, "TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.triton_build"]
    sizes = subprocess.check_output(command, cwd=Path(__file__).parent.parent, env=plain).split()
    assert [int(size) > 1000 for size in sizes] == [True] * 4


def test_triton_is_used_exactly_where_it_runs():
    assert not gpu.has_triton("mps")
    assert gpu.has_triton("cuda") == torch.cuda.is_available()
