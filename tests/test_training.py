import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

import stylecli
from stylecli.style.library import find_style
from tests.village import DRAFT, cli

SHORT = stylecli.TrainOptions(steps=4, batch=1, crop=32, save_every=2)


@pytest.fixture
def paintings(tmp_path, encoder_file):
    (tmp_path / "paintings").mkdir()
    (tmp_path / "paintings" / "one.jpg").symlink_to(find_style("vangogh"))
    return tmp_path / "paintings"


def test_a_resumed_run_equals_an_unbroken_one(photos, paintings):
    cpu = stylecli.Compute("cpu")
    whole = stylecli.train(photos, paintings, "whole", SHORT, cpu)
    stopped = stylecli.train(photos, paintings, "parts", replace(SHORT, minutes=0.001), cpu)
    assert not stopped["finished"]
    resumed = stylecli.train(photos, paintings, "parts", SHORT, cpu)
    torch.testing.assert_close(load_file(resumed["path"]), load_file(whole["path"]), atol=0, rtol=0)
    with pytest.raises(stylecli.StyleError, match="other pictures, seed or encoder"):
        stylecli.train(photos, paintings, "parts", replace(SHORT, seed=1))


def test_the_loss_falls_and_the_weights_paint(photos, paintings, workspace, tmp_path):
    words = ["--steps", 40, "--batch", 1, "--crop", 48, "--save-every", 10, "--out", "run"]
    result = cli("train", "--photos", photos, "--paintings", paintings, *words)
    assert result.stdout == "run/model.safetensors\n"
    first, *_, last = map(json.loads, (tmp_path / "run/losses.jsonl").read_text().splitlines())
    assert last["style"] < 0.9 * first["style"]
    compute = stylecli.Compute(weights=tmp_path / "run" / "model.safetensors")
    assert not stylecli.stylize("vangogh", options=DRAFT, compute=compute)["skipped"]
    assert stylecli.Compute().weights_file.stat().st_size < 10e6
