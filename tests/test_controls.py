"""What each control does to the bundled scene."""

import json
import shlex

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import stylecli
from stylecli.demo.raycast import true_depth
from stylecli.pictures import read_mask, read_picture
from stylecli.stages.stored import read_cloud
from stylecli.style.library import find_style
from stylecli.workspace import Workspace
from tests.village import CAMERAS, cli, colours_of, held_out_look, psnr


def draft(style="vangogh", name="new", **options):
    return colours_of(style, name=name, quality="draft", **options).astype(float)


def changed(look):
    """Where the held-out view differs from the photo's colours."""
    return np.abs(held_out_look(look).astype(int) - held_out_look(None)).max(-1) > 3


def test_strength_runs_from_the_photo_to_the_painting_and_reuses_the_strokes(workspace, caplog):
    caplog.set_level("INFO", "stylecli")
    photo, full = read_cloud(Workspace(workspace)).rgb, draft(name="vangogh")
    np.testing.assert_array_equal(draft(strength=0), photo)
    np.testing.assert_allclose(draft(strength=0.25), 0.75 * photo + 0.25 * full, atol=0.51)
    assert caplog.text.count("Taking the strokes from the look vangogh") == 2


@pytest.mark.parametrize("quality", ["draft", "standard"])
def test_larger_strokes_are_coarser(workspace, brief, quality):
    def fineness(size):
        colours_of("vangogh", name="new", quality=quality, stroke_size=size)
        grey = held_out_look("new").mean(-1)
        fine, coarse = (ndimage.gaussian_filter(grey, sigma) for sigma in (0.8, 3))
        return (grey - fine).std() / (fine - coarse).std()

    assert fineness(0.5) > 1.15 * fineness(3)


def test_keep_colors_changes_light_and_dark_but_not_hue(workspace):
    photo = read_cloud(Workspace(workspace)).rgb.astype(float)
    kept, painted = draft(keep_colors=True) - photo, draft() - photo
    assert np.ptp(kept, axis=1).mean() < 2 < 20 < np.ptp(painted, axis=1).mean()
    assert np.abs(kept).mean() > 8


@pytest.mark.parametrize("quality", ["draft", "standard"])
def test_a_blend_moves_between_its_styles_with_the_weights(workspace, brief, quality):
    def blueness(*blend):
        colours = colours_of(["vangogh", "harvest"], quality=quality, blend=blend).mean(0)
        return colours[2] - colours[0]

    assert blueness(1, 0) - 5 > blueness(3, 1) > blueness(1, 3) + 10
    assert stylecli.info()["newest_look"] == "vangogh+harvest"


def test_sky_near_and_far_are_where_the_true_depth_says(workspace):
    depth = true_depth(CAMERAS[4])
    sky, solid = (ndimage.minimum_filter(mask, 9) for mask in (depth > 400, depth < 30))
    draft(region="sky")
    assert changed("new")[sky].mean() > 0.9 > 0.03 > changed("new")[solid].mean()
    near = draft(region="near")
    assert changed("new")[depth < 9].mean() > 0.9 > 0.05 > changed("new")[depth > 22].mean()
    np.testing.assert_allclose(draft(region="far", spare=True), near, atol=1)


def test_a_mask_on_one_photo_follows_its_object_into_another(workspace):
    def well(camera):
        xyz = camera.unproject(np.minimum(true_depth(camera), 1e3))
        return (np.linalg.norm(xyz[..., ::2] - (-1, -1), axis=-1) < 1.6) & (xyz[..., 1] < -0.1)

    Image.fromarray(well(CAMERAS[1])).resize((800, 512)).save("village_01 well.png")
    result = stylecli.stylize(
        "harvest", options=stylecli.StylizeOptions(quality="draft", region="village_01 well.png")
    )
    painted, truth = changed(result["look"]), well(CAMERAS[4])
    assert painted[truth].mean() > 0.85
    assert painted[~ndimage.maximum_filter(truth, 7)].mean() < 0.03


def test_controls_combine_over_another_look_and_a_remedy_repeats_them(workspace):
    sky = read_cloud(Workspace(workspace)).sky
    under, strokes = draft(name="vangogh"), draft(["harvest", "night_cafe"], blend=(2, 1))
    words = "--style harvest --style night_cafe --blend 2 --blend 1 --quality draft --json "
    words += "--region sky --spare --strength 0.5 --over vangogh"
    made = json.loads(cli("stylize", *words.split()).stdout)
    colours = np.load(made["path"])["rgb"]
    np.testing.assert_allclose(
        colours, np.where(sky[:, None], under, (under + strokes) / 2), atol=1
    )
    (workspace.parent / made["path"]).unlink()
    remedy = cli("render-path", "--out", "a.mp4").stderr.split("`")[1]
    assert cli(*shlex.split(remedy)[1:]).exit_code == 0
    np.testing.assert_array_equal(np.load(made["path"])["rgb"], colours)


@pytest.mark.parametrize(
    "mode", ["white on black", "red on black", "ones", "dark on a clear layer"]
)
def test_masks_as_people_save_them_mean_the_same(mode, tmp_path):
    inside = np.arange(40)[None].repeat(30, 0) < 10
    colour = {
        "white on black": (255, 255, 255, 255),
        "red on black": (255, 0, 0, 255),
        "ones": (1, 1, 1, 255),
        "dark on a clear layer": (0, 0, 0, 128),
    }[mode]
    around = (0, 0, 0, 0 if "clear" in mode else 255)
    Image.fromarray(np.where(inside[..., None], colour, around).astype(np.uint8)).save("m.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "m.png", 40), 255 * inside)


@pytest.mark.parametrize(
    ("name", "size", "level", "words", "message"),
    [
        ("mask.png", (400, 256), 255, [], "mask.png does not say which photo"),
        ("village_011.png", (400, 256), 255, [], "does not say which photo"),
        ("village_01.png", (256, 400), 255, [], "village_01.png has another shape"),
        ("village_01.png", (400, 256), 0, [], "village_01.png holds no part"),
        ("mask.png", (400, 256), 255, ["--region-photo", "IMG_1.jpg"], "No photo named IMG_1.jpg"),
    ],
)
def test_a_mask_that_fits_no_photo_is_named(workspace, name, size, level, words, message):
    Image.new("L", size, level).save(name)
    result = cli("stylize", "--style", "harvest", "--region", name, *words)
    assert result.exit_code == 1
    assert message in result.stderr


def test_a_fade_starts_in_one_look_and_ends_in_the_other(workspace, tmp_path):
    def frames(out, *words):
        assert cli("render-path", "--frames", 3, "--out", out, *words).exit_code == 0
        return np.array([read_picture(p) for p in sorted(tmp_path.glob(f"{out}/*"))], float)

    photo, look = frames("photo", "--photo"), frames("look")
    share = np.array([0, 0.5, 1])[:, None, None, None]
    fades = frames("in", "--photo", "--fade-to", "vangogh"), frames("out", "--fade-to-photo")
    np.testing.assert_allclose(fades[0], photo + share * (look - photo), atol=1)
    np.testing.assert_allclose(fades[1], look + share * (photo - look), atol=1)


def test_preview_shows_the_photo_and_each_style_and_makes_no_look(workspace, tmp_path):
    (tmp_path / "mine").mkdir()
    Image.open(find_style("harvest")).convert("L").save("mine/grey.png")
    result = cli("preview", "--style", "vangogh", "--style", "mine", "--view", "village_04.jpg")
    sheet = read_picture(tmp_path / result.stdout.strip()).astype(float)
    photo, blue, grey = sheet[:256, :400], sheet[:256, -400:], sheet[284:540, :400]
    assert psnr(photo, held_out_look(None)) > 50
    assert (blue[..., 2] - blue[..., 0]).mean() > 25
    assert np.ptp(grey, axis=-1).mean() < 3 < 20 < grey.std()
    assert list(stylecli.info()["looks"]) == ["vangogh"]
