import shutil

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

import stylecli
from stylecli import FieldOptions, StyleError
from stylecli.field import grid, patches
from stylecli.field.learning import Learning
from stylecli.field.module import StyleModule
from stylecli.hardware.devices import to_batch
from stylecli.pictures import read_picture
from stylecli.stages import fields
from stylecli.stages.networks import Networks
from stylecli.stages.stored import read_cloud, used_cameras
from stylecli.style import losses
from stylecli.style.library import FOLDER, find_style
from stylecli.style.painter import describe
from stylecli.style.statistics import STYLE_LAYERS
from stylecli.style.vae import LAYER, load_vae, summary
from stylecli.workspace import Workspace
from tests.village import cli, colours_of, held_out_look, psnr, remedy

STYLES = ["vangogh", "harvest"]
SHORT = FieldOptions(steps=4)


@pytest.fixture(scope="module", autouse=True)
def small_patches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(patches, "PATCH_PX", 64)
        yield


@pytest.fixture(scope="module")
def trained(painted, small_patches, tmp_path_factory):
    folder = shutil.copytree(painted, tmp_path_factory.mktemp("field") / "workspace")
    stylecli.train_field(STYLES, folder, SHORT)
    return folder


@pytest.fixture
def workspace(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "workspace")


def described(name, encoder):
    return describe([(read_picture(find_style(name)), 1.0)], encoder)


def test_the_module_has_the_papers_layers():
    module = StyleModule(256, guided=False)
    assert [layer.in_features for layer in module.layers] == [63, 256, 256, 256 + 63, *[256] * 4]
    assert module.coded.weight.shape == (2 * 256, 32)


@given(st.integers(0, 2**32 - 1))
@example(8656)  # a plane through the origin whose halves mirror each other
def test_the_grid_fits_marks_of_a_few_pixels_and_roughly_holds_them_between_its_points(seed):
    random = np.random.default_rng(seed)
    plane, waves = (
        np.linalg.qr(random.normal(size=(3, 3)))[0][:2],
        random.uniform(-0.6, 0.6, (2, 3)),
    )
    flat = [random.uniform(-30, 30, (count, 2)) for count in (20_000, 500)]
    seen, between = (np.float32(part @ plane) for part in flat)
    grid.fit(levels := grid.blank_levels(len(seen)), seen, np.sin(flat[0] @ waves), rounds=4)
    assert np.abs(grid.read(levels, seen) - np.sin(flat[0] @ waves)).mean() < 0.025
    assert np.abs(grid.read(levels, between) - np.sin(flat[1] @ waves)).mean() < 0.1


def test_each_look_is_its_own_painting_and_keeps_the_scene(workspace, encoder):
    styles, photo = [described(name, encoder) for name in STYLES], held_out_look(None)

    def distances(look):
        maps = encoder(to_batch(held_out_look(look), encoder.device), STYLE_LAYERS)
        return [losses.moment_distances(maps, style).square().mean().item() for style in styles]

    for number, name in enumerate(STYLES):
        assert cli("stylize", "--method", "field", "--style", name).exit_code == 0
        assert np.argmin(distances(f"{name}-field")) == number
        greys = (picture.mean(2).ravel() for picture in (photo, held_out_look(f"{name}-field")))
        assert np.corrcoef(*greys)[0, 1] > 0.4
    assert distances("vangogh-field")[0] < 1.15 * distances("vangogh")[0]
    with pytest.raises(StyleError, match="cannot be decoded"):
        stylecli.render_path("a.mp4", options=stylecli.RenderOptions(decode=True))


def test_blends_lie_between_and_variations_follow_their_seed(workspace):
    first, second, quarter = (
        colours_of(STYLES, method="field", blend=blend).astype(float)
        for blend in ((1, 0), (0, 1), (3, 1))
    )
    assert np.sum((quarter - first) * (second - first)) / np.sum(
        (second - first) ** 2
    ) == pytest.approx(0.25, abs=0.1)
    drawn = [colours_of("vangogh", method="field", variation=3, seed=seed) for seed in (1, 2, 1)]
    assert psnr(drawn[0], drawn[1]) < 45
    assert psnr(drawn[0], first) > psnr(drawn[0], second)
    np.testing.assert_array_equal(drawn[0], drawn[2])


def test_a_new_painting_goes_through_the_vae_and_the_user_is_told(workspace, caplog):
    colours_of("vangogh", method="field")
    assert "not trained on" not in caplog.text
    other = next(file for file in sorted(FOLDER.glob("*.jpg")) if file.stem not in STYLES)
    colours = colours_of(other, method="field")
    assert "not trained on" in caplog.text
    np.testing.assert_allclose(colours.mean(0), read_picture(other).mean((0, 1)), atol=25)


def test_a_missing_or_stale_field_is_refused_with_the_command_that_trains_it(workspace, painted):
    with pytest.raises(StyleError, match="no field yet"):
        stylecli.stylize("vangogh", painted, stylecli.StylizeOptions(method="field"))
    assert stylecli.train_field(STYLES, options=SHORT)["skipped"]
    stylecli.build_cloud(options=stylecli.CloudOptions(12_000))
    assert stylecli.info()["field"]["status"] == "stale"
    with pytest.raises(StyleError, match="field is older") as refusal:
        colours_of("vangogh", method="field")
    remedy(refusal)
    assert len(colours_of("vangogh", method="field")) == stylecli.info()["cloud"]["points"]


def test_an_interrupted_run_ends_as_an_unbroken_one(workspace, trained, monkeypatch):
    step, taken = Learning._step, []

    def interrupted(self, number):
        taken.append(number)
        if len(taken) == 3:
            raise KeyboardInterrupt
        step(self, number)

    monkeypatch.setattr(Learning, "_step", interrupted)
    monkeypatch.setattr(fields, "_SAVE_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        stylecli.train_field(STYLES, options=SHORT, compute=stylecli.Compute("cpu"), force=True)
    stylecli.train_field(STYLES, options=SHORT, compute=stylecli.Compute("cpu"), force=True)
    assert taken == [0, 1, 2, 2, 3]
    if not torch.cuda.is_available():
        np.testing.assert_equal(*(dict(np.load(w / "field.npz")) for w in (workspace, trained)))
    assert not (workspace / "field-checkpoint.safetensors").exists()


@pytest.mark.parametrize("without", [(), ("codes", "mutual")])
def test_mutual_learning_moves_module_codes_and_decoder_unless_told_not_to(painted, without):
    space, networks = Workspace(painted), Networks(stylecli.Compute("cpu"))
    cloud, options = read_cloud(space), FieldOptions("paper", steps=4, without=without)
    reader, paintings = (
        load_vae(options.vae_file, networks.encoder).encoder,
        [read_picture(find_style("vangogh"))],
    )
    learning = Learning(
        cloud, used_cameras(space), networks.painter(space, cloud), reader, paintings, options
    )
    field, (_, (_, mutual), (_, settling)) = learning.field, learning.phases()
    spread = ((learning.codes - field.means) / field.deviations).std().item()
    assert spread == pytest.approx(0 if without else 1, abs=0.15)
    parts = (field.module.coded.weight, learning.codes, learning.decoder.exit.kernel)
    before = [part.clone() for part in parts]
    mutual[0]()
    moved = [not torch.equal(*pair) for pair in zip(parts, before, strict=True)]
    assert (moved, settling) == ([True, not without, not without], [])


def test_the_bundled_vae_gives_back_most_of_an_unseen_painting(encoder):
    vae, names = load_vae(FieldOptions().vae_file, encoder), [f.stem for f in FOLDER.glob("*.jpg")]
    given = torch.cat([summary(described(name, encoder).layers[LAYER]) for name in names])
    wanted = vae.encoder.standard(given)
    assert (
        vae.decoder(vae.encoder(given)[0]) - wanted
    ).square().mean() < 0.7 * wanted.square().mean()


def test_train_makes_a_vae_that_tells_its_paintings_apart(encoder, tmp_path):
    options = stylecli.TrainOptions("vae", steps=100, batch=8)
    vae = load_vae(stylecli.train(None, FOLDER, "run", options)["path"], encoder)
    given = torch.cat([summary(described(name, encoder).layers[LAYER]) for name in STYLES])
    means, deviations = vae.encoder(given)
    assert ((means[0] - means[1]) / deviations.mean(0)).norm() > 2
    with pytest.raises(StyleError, match="would replace it"):
        stylecli.train(None, FOLDER, "run", options)
