import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

import stylecli
from stylecli.style.architecture import PRESETS
from stylecli.style.encoder import tensor_names
from stylecli.style.library import find_style
from stylecli.style.weights import load_model
from stylecli.training.data import TrainingData
from stylecli.training.muon import Muon
from tests.faults import torchrun
from tests.village import DRAFT, cli

SHORT = stylecli.TrainOptions(steps=4, batch=1, crop=32, save_every=2)


@pytest.fixture
def paintings(tmp_path, encoder_file):
    (tmp_path / "paintings").mkdir()
    (tmp_path / "paintings" / "one.jpg").symlink_to(find_style("vangogh"))
    return tmp_path / "paintings"


def log_of(folder):
    return [json.loads(line) for line in (folder / "losses.jsonl").read_text().splitlines()]


def made_up_vgg19(path):
    generator, tensors, inputs = torch.Generator().manual_seed(0), {}, 3
    for layer, (weight, bias) in tensor_names("vgg19", "relu5_2").items():
        outputs = min(32 << int(layer[4]), 512)
        kernel = torch.randn(outputs, inputs, 3, 3, generator=generator) * (2 / 9 / inputs) ** 0.5
        tensors |= {weight: kernel.half(), bias: torch.zeros(outputs).half()}
        inputs = outputs
    save_file(tensors, path)
    return path


def test_muon_steps_as_pytorchs_own_does():
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in ((8, 24), (24, 8), (8, 24))]
    ours, theirs = ([torch.nn.Parameter(matrix.clone()) for matrix in start] for _ in range(2))
    optimisers = (
        Muon(ours, 0.05),
        torch.optim.Muon(theirs, 0.1, 0.05, adjust_lr_fn="match_rms_adamw"),
    )
    for group in optimisers[0].param_groups:
        group["lr"] = 0.1
    for _ in range(3):
        for first, second in zip(ours, theirs, strict=True):
            first.grad = second.grad = torch.randn_like(first)
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours, theirs, atol=0.005, rtol=0)


def test_a_resumed_run_equals_an_unbroken_one(photos, paintings):
    cpu = stylecli.Compute("cpu")
    whole = stylecli.train(photos, paintings, "whole", SHORT, cpu)
    stopped = stylecli.train(photos, paintings, "parts", replace(SHORT, minutes=0.001), cpu)
    assert not stopped["finished"]
    resumed = stylecli.train(photos, paintings, "parts", SHORT, cpu)
    torch.testing.assert_close(load_file(resumed["path"]), load_file(whole["path"]), atol=0, rtol=0)
    with pytest.raises(stylecli.StyleError, match="other pictures, preset, seed or encoder"):
        stylecli.train(photos, paintings, "parts", replace(SHORT, seed=1))


def test_the_loss_falls_and_the_weights_paint(photos, paintings, workspace, tmp_path):
    words = ["--steps", 24, "--batch", 2, "--crop", 48, "--save-every", 8, "--out", "run"]
    result = cli(
        "train", "--photos", photos, "--scene", workspace, "--paintings", paintings, *words
    )
    assert result.stdout == "run/model.safetensors\n"
    first, *_, last = log_of(tmp_path / "run")
    assert last["style"] < 0.95 * first["style"]
    compute = stylecli.Compute(weights=tmp_path / "run" / "model.safetensors")
    assert not stylecli.stylize("vangogh", options=DRAFT, compute=compute)["skipped"]
    assert stylecli.Compute().weights_file.stat().st_size < 10e6


def test_validation_uses_paintings_that_no_step_sees(photos, paintings, tmp_path):
    for number in range(24):
        (paintings / f"{number:02}.jpg").symlink_to(find_style("harvest"))
    data = TrainingData([next(photos.iterdir())], [], sorted(paintings.iterdir()), 8, 32, False)
    assert data.unseen == [paintings / "one.jpg"]

    def bluest(batch):  # The Starry Night is far bluer than The Harvest
        return (batch.paintings[..., 2].float() - batch.paintings[..., 0]).mean((1, 2)).max()

    assert bluest(next(data.validation())) > 10 > max(bluest(data[0, 0, k]) for k in range(20))
    stylecli.train(photos, paintings, "run", replace(SHORT, steps=1))
    assert log_of(tmp_path / "run")[0]["validation"]["style"] > 0
    assert (tmp_path / "run" / "samples.jpg").exists()


def test_the_papers_preset_learns_in_two_phases_and_keeps_to_its_encoder(
    photos, paintings, workspace, encoder_file, tmp_path
):
    compute = stylecli.Compute(encoder=made_up_vgg19(tmp_path / "vgg19.safetensors"))
    options = stylecli.TrainOptions("paper", steps=24, crop=32, save_every=4)
    (one := tmp_path / "one").mkdir()
    Image.open(next(photos.iterdir())).resize((48, 48)).save(one / "photo.png")
    weights = Path(stylecli.train(one, paintings, "run", options, compute)["path"])
    log = log_of(tmp_path / "run")
    assert log[2]["features"] < log[0]["features"]
    assert log[5]["style"] < log[3]["style"]
    model, _ = load_model(weights, compute.encoder, torch.device("cpu"))
    assert model.architecture == PRESETS["paper"]
    with pytest.raises(stylecli.StyleError, match=r"VGG-19|another encoder"):
        stylecli.stylize("harvest", compute=stylecli.Compute(encoder=encoder_file, weights=weights))
    with pytest.raises(stylecli.StyleError, match="another architecture"):
        stylecli.train(one, paintings, "other", SHORT, replace(compute, weights=weights))


def test_two_processes_under_torchrun_learn_from_both_batches(photos, paintings, tmp_path):
    words = "--steps 2 --batch 1 --crop 32 --save-every 1 --out two"
    torchrun("train", *words.split(), "--photos", photos, "--paintings", paintings)
    stylecli.train(photos, paintings, "one", replace(SHORT, steps=2, save_every=1))
    two, one = log_of(tmp_path / "two"), log_of(tmp_path / "one")
    assert [line["step"] for line in two] == [1, 2]
    assert two[0]["style"] != one[0]["style"]  # the first process alone has the same batch
    kernels = [load_file(f"{run}/checkpoint.safetensors")["0/0/momentum"] for run in ("one", "two")]
    assert 0.2 < torch.cosine_similarity(*(k.flatten() for k in kernels), dim=0) < 0.999
