"""Kills, full disks and a full GPU, and several processes on one workspace."""

import json
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import torch

import stylecli
from stylecli import RenderOptions
from stylecli.depth import patchmatch
from stylecli.stages import painting, reconstruction
from tests.faults import run_until_killed, torchrun
from tests.village import DRAFT, NAMES, contents

SMALL = stylecli.PreprocessOptions(max_size=200)


def results(folder):
    """Without the manifest, which names the folder."""
    return {k: v for k, v in contents(folder).items() if k.name != "manifest.json"}


@pytest.fixture(scope="module")
def few(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    for name in NAMES[3:8]:
        shutil.copy(photos / f"{name}.jpg", folder)
    return folder


@pytest.fixture(scope="module")
def unbroken(few, tmp_path_factory):
    stylecli.preprocess(few, folder := tmp_path_factory.mktemp("unbroken"), SMALL)
    return results(folder)


def test_twenty_kills_across_the_stages_end_as_an_unbroken_run(few, encoder_file, tmp_path):
    stages = [
        (7, ["preprocess", few, "--max-size", SMALL.max_size]),
        (3, ["build-cloud"]),
        (4, ["stylize", "--style", "vangogh"]),
        (4, ["render-path", "--frames", 3, "--out", "frames/"]),
        (2, ["render-path", "--frames", 3, "--out", "tour.mp4"]),
    ]
    random = np.random.default_rng(0)
    for folder in (whole := tmp_path / "whole", broken := tmp_path / "broken"):
        folder.mkdir()
    for kills, words in stages:
        status, steps = run_until_killed(whole, words)
        assert status == 0
        moments = np.sort(random.choice(np.arange(1, steps - 1), kills, replace=False))
        # A stage that resumes is killed at those moments of its whole work.
        for lives in np.diff(moments, prepend=0) if words[0] != "render-path" else moments:
            assert run_until_killed(broken, words, lives)[0] == -signal.SIGKILL
        assert run_until_killed(broken, words)[0] == 0
    assert results(broken) == results(whole)
    assert not list(broken.rglob(".stylecli-p*"))


def test_depth_goes_on_from_the_last_photo_and_moving_in_can_be_cut(few, unbroken, monkeypatch):
    def failing(function, when):
        def wrapped(*arguments):
            if when(*arguments):
                raise KeyboardInterrupt
            return function(*arguments)

        return wrapped

    done = []

    def seventeenth(*_):
        done.append(1)
        return len(done) == 17

    monkeypatch.setattr(patchmatch, "improve", failing(patchmatch.improve, seventeenth))
    monkeypatch.setattr(os, "replace", failing(os.replace, lambda _, to: to.name == "depth"))
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            stylecli.preprocess(few, options=SMALL)
        monkeypatch.setattr(reconstruction, "place_cameras", None)
        assert stylecli.info()["preprocess"]["status"] == "missing"
    monkeypatch.setattr(os, "replace", os.rename)
    stylecli.preprocess(few, options=SMALL)
    assert len(done) == 5 * 5 + 1  # photos and rounds, and the one that was cut
    assert results(stylecli.options.DEFAULT_WORKSPACE) == unbroken


def test_a_first_run_that_compiles_gives_what_cached_kernels_give(few, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    for name in ("first", "second"):
        words = ["preprocess", few, "--max-size", str(SMALL.max_size), "-q", "-w", name]
        subprocess.run([sys.executable, "-m", "stylecli", *words], check=True)
    assert results(tmp_path / "first") == results(tmp_path / "second")


def test_a_full_disk_is_named_and_loses_nothing(workspace, tmp_path):
    (tmp_path / "tour.mp4").write_text("mine")
    before = contents(tmp_path)
    for line in ("build-cloud --max-points 20000", "render-path --out tour.mp4 --photo"):
        job = subprocess.run(
            [sys.executable, "-m", "stylecli", *line.split(), "-q"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
            capture_output=True,
            text=True,
        )
        problem, remedy = job.stderr.splitlines()
        assert (job.returncode, problem[:6], "disk has room" in remedy) == (1, "Error:", True)
        assert stylecli.info()["looks"]["vangogh"]["status"] == "current"
    assert contents(tmp_path) == before


def test_a_full_gpu_hands_over_to_the_cpu(workspace, painted, monkeypatch, caplog):
    networks = painting.Networks

    def crowded(compute):
        if compute.device != "cpu":
            raise torch.OutOfMemoryError
        return networks(compute)

    monkeypatch.setattr(painting, "Networks", crowded)
    stylecli.stylize("vangogh", options=DRAFT, force=True)
    assert "going on with the CPU" in caplog.text
    ours, theirs = (np.load(w / "looks" / "vangogh.npz")["rgb"] for w in (workspace, painted))
    assert np.abs(ours.astype(int) - theirs).mean() < 4


def test_nothing_asks_the_network_once_the_encoder_is_cached(workspace, monkeypatch):
    asked = []
    monkeypatch.setattr(socket.socket, "connect", lambda *address: asked.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: asked.append(address))
    with suppress(Exception):
        stylecli.stylize("harvest", options=DRAFT)
    assert not asked
    assert stylecli.render_path("a.png", options=RenderOptions(frames=1))["look"] == "harvest"


def test_two_processes_divide_depth_and_frames_and_give_the_same(few, unbroken, tmp_path):
    assert torchrun("preprocess", few, "--max-size", SMALL.max_size) == "workspace\n"
    assert results(tmp_path / "workspace") == unbroken
    told = torchrun("render-path", "--photo", "--frames", 5, "--out", "two/", "--json")
    assert json.loads(told)["frames"] == 5
    stylecli.render_path(
        "one/", options=RenderOptions(photo=True, frames=5), compute=stylecli.Compute("cpu")
    )
    assert contents(tmp_path / "two") == contents(tmp_path / "one")
