"""The command contract."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import stylecli
from stylecli.pictures import read_picture
from tests.village import cli, contents, psnr, video_frames


def test_the_three_lines(photos, encoder_file, brief, tmp_path):
    shutil.copytree(photos, "images")
    made = json.loads(cli("preprocess", "./images", "--json").stdout)
    assert made["images_found"] == made["images_registered"] == 10
    painted = cli("stylize", "--style", "vangogh.jpg")
    assert "Before and after: workspace/looks/vangogh.png" in painted.stderr
    assert painted.stdout == "workspace/looks/vangogh.npz\n"
    assert "building it first" in painted.stderr
    assert cli("render-path", "--out", "tour.mp4").stdout == "tour.mp4\n"
    frames = video_frames(tmp_path / "tour.mp4")
    assert frames.shape[0] >= 120
    assert frames.shape[1:] == (256, 400, 3)
    assert ndimage.maximum_filter(frames[::10].max(-1), (1, 9, 9)).min() > 4  # no black holes


def test_run_reuses_what_is_done(photos, workspace):
    words = ["run", photos, "--style", "vangogh", "--out", "frames/", "--holdout", 8, "--json"]
    result = json.loads(cli(*words, "--frames", 3, "--size", "99x55", "--quality", "draft").stdout)
    stages = ("preprocess", "build_cloud", "stylize", "render_path")
    assert [result[stage]["skipped"] for stage in stages] == [True, True, True, False]
    shapes = [read_picture(path).shape for path in workspace.parent.glob("frames/*")]
    assert shapes == [(55, 99, 3)] * 3


def test_help_and_info_import_nothing_heavy(scene):
    for words in (["--help"], ["stylize", "--help"], ["info", "-w", scene], ["styles"]):
        command = [sys.executable, "-X", "importtime", "-m", "stylecli", *words]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.split("|")[-1].strip() for line in lines.splitlines()}
        assert "typer" in imported
        assert not imported & {"torch", "numba", "pycolmap", "numpy"}


def test_bundled_paintings_are_credited_and_readable():
    styles = json.loads(cli("styles", "--json").stdout)["styles"]
    assert len(styles) >= 6
    for style in styles:
        assert style["terms"] == "Public domain"
        assert style["artist"] in cli("styles").stdout
        assert min(Image.open(style["path"]).size) > 300


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("render-path --out a.mp4 -w nowhere", 1, "no workspace at nowhere"),
        ("render-path --out a.mp4 --look other", 1, "no look named other"),
        ("render-path --out a.xyz", 2, "unknown ending"),
        ("render-path --out a.mp4 --size big", 2, "--size big"),
        ("render-path --out a.mp4 --size 99999x100", 2, "--size 99999"),
        ("render-path --out a.mp4 --size 101x100", 2, "even"),
        ("render-path --out a.mp4 --frames 0", 2, "--frames 0"),
        ("render-path --out a.mp4 --photo --decode", 2, "contradict"),
        ("render-path --out - --json", 2, "both need stdout"),
        ("stylize --style missing.jpg", 1, "neither a file nor a bundled painting"),
        ("stylize --style workspace/manifest.json", 1, "cannot be read as a picture"),
        ("stylize --style harvest --name ../out", 2, "cannot name a look"),
        ("stylize --style harvest --encoder workspace/cloud.npz", 1, "not a VGG-16 encoder"),
        ("stylize --style harvest --weights workspace/cloud.npz", 1, "not hold stylecli weights"),
        ("stylize --style harvest --strength 1.5", 2, "--strength 1.5"),
        ("stylize --style harvest --strength nan", 2, "--strength nan"),
        ("stylize --style harvest --stroke-size 0", 2, "--stroke-size 0"),
        ("stylize --style harvest --blend 1 --blend 2", 2, "--blend is given 2 times"),
        ("stylize --style harvest --blend -1", 2, "--blend -1"),
        ("stylize --style harvest --spare", 2, "--spare has no region"),
        ("stylize --style harvest --region roof", 1, "--region roof is neither"),
        ("stylize --style harvest --over other", 1, "no look named other"),
        ("stylize --style harvest --name vangogh --over vangogh", 2, "over itself"),
        ("render-path --out a.mp4 --fade-to other", 1, "no look named other"),
        ("run workspace/images --style harvest --out a.mp4 --decode", 1, "cannot be decoded"),
        ("stylize --style harvest --variation 1", 2, "--variation draws"),
        ("stylize --style harvest --method field --stroke-size 2", 2, "one --stroke-size"),
        ("train-field --style harvest --without grid", 2, "--without grid"),
        ("train-field --style harvest --vae workspace/cloud.npz", 1, "not hold stylecli weights"),
        ("preview --out sheet.txt", 2, "unknown ending"),
        ("preprocess workspace/images", 1, "would replace it"),
        ("preprocess workspace/images/village_01.png", 1, "is one file"),
    ],
)
def test_a_mistake_gets_a_remedy_and_changes_nothing(line, status, message, workspace, tmp_path):
    before = contents(tmp_path)
    result = cli(*line.split())
    assert (result.exit_code, result.stdout) == (status, "")
    problem, remedy = result.stderr.splitlines()
    assert problem.startswith("Error: ")
    assert message in problem
    assert remedy
    assert contents(tmp_path) == before


def test_no_network_for_the_encoder_says_what_to_do(scene, tmp_path, monkeypatch):
    shutil.copytree(scene, tmp_path / "workspace")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    command = [sys.executable, "-m", "stylecli", "stylize", "--style", "vangogh", "-q"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    problem, remedy = result.stderr.splitlines()
    assert "could not be downloaded" in problem
    assert "--encoder" in remedy


def test_an_interrupt_exits_with_130(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(stylecli, "preprocess", interrupted)
    assert cli("preprocess", ".").exit_code == 130


def test_the_workspace_can_come_from_the_environment(scene, monkeypatch):
    monkeypatch.setenv("STYLECLI_WORKSPACE", str(scene))
    assert json.loads(cli("info", "--json").stdout)["preprocess"]["held_out"] == ["village_04"]


def test_a_local_file_wins_over_a_bundled_style(workspace, brief):
    Image.new("RGB", (3, 900), (200, 40, 40)).save("vangogh.jpg")
    result = cli("stylize", "--style", "vangogh.jpg", "--json")
    colours = np.load(json.loads(result.stdout)["path"])["rgb"]
    np.testing.assert_allclose(np.quantile(colours, [0.01, 0.99], 0), [[200, 40, 40]] * 2, atol=8)


def test_decoded_frames_show_the_same_look_as_baked_ones(workspace, tmp_path):
    for out, words in (("baked", []), ("decoded", ["--decode"]), ("photo", ["--photo"])):
        assert cli("render-path", "--path", "holdout", "--out", out, *words).exit_code == 0
    baked, decoded, photo = (
        read_picture(tmp_path / out / "village_04.png") for out in ("baked", "decoded", "photo")
    )
    assert 50 > psnr(decoded, baked) > psnr(photo, baked) + 3
