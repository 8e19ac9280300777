import numpy as np
import pytest
from PIL import Image
from safetensors.torch import load_file, save_file

import stylecli
from stylecli.hardware.devices import to_batch
from stylecli.pictures import read_picture
from stylecli.style import losses
from stylecli.style.library import find_style
from stylecli.style.painter import describe
from stylecli.style.statistics import STYLE_LAYERS
from tests.village import DRAFT, psnr


def frame(look, tmp_path):
    options, out = stylecli.RenderOptions(look, path="holdout"), tmp_path / f"frames-{look}"
    stylecli.render_path(out, options=options)
    return read_picture(out / "village_04.png")


def test_each_look_is_nearest_to_its_own_painting(workspace, encoder, tmp_path):
    names = ["vangogh", "harvest", "night_cafe"]
    styles = [describe([(read_picture(find_style(name)), 1)], encoder) for name in names]
    for number, name in enumerate(names):
        stylecli.stylize(name, options=DRAFT)
        maps = encoder(to_batch(frame(name, tmp_path), encoder.device), STYLE_LAYERS)
        assert np.argmin([losses.moment_distances(maps, s).mean() for s in styles]) == number


def test_a_grey_drawing_gives_no_colour(workspace):
    Image.open(find_style("vangogh")).convert("L").save("grey.png")
    colours = np.load(stylecli.stylize("grey.png", options=DRAFT)["path"])["rgb"]
    assert np.ptp(colours, axis=1).mean() < 2
    assert colours.std() > 20


def test_a_cut_half_precision_encoder_serves_and_another_is_refused(workspace, encoder_file):
    tensors = load_file(encoder_file)
    cut = {k: v.half() for k, v in tensors.items() if k[0] == "f" and int(k.split(".")[1]) <= 17}
    save_file(cut, "cut.safetensors")
    compute = stylecli.Compute(encoder=workspace.parent / "cut.safetensors")
    before = np.load(workspace / "looks" / "vangogh.npz")["rgb"]
    made = stylecli.stylize("vangogh", options=DRAFT, compute=compute, force=True)
    assert psnr(np.load(made["path"])["rgb"], before) > 35
    save_file({name: -value for name, value in cut.items()}, "cut.safetensors")
    with pytest.raises(stylecli.StyleError, match="another encoder"):
        stylecli.stylize("harvest", options=DRAFT, compute=compute)
