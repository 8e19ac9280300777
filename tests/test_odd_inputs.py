"""Folders and paintings as people really have them give the clean result, or a clear refusal."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import stylecli
from stylecli import StyleError, limits
from stylecli.capture.blur import blurred, sharpness
from stylecli.pictures import read_picture
from stylecli.style.library import find_style
from tests.village import NAMES, cli, colours_of, contents, psnr, views


def test_odd_names_links_and_a_workspace_inside_the_input_change_nothing(photos, scene, tmp_path):
    folder = tmp_path / "-Ö, trip: 写真"
    (locked := folder / "day 1").mkdir(parents=True)
    for number, name in enumerate(NAMES):
        copy = os.symlink if number % 2 else shutil.copy
        copy(photos / f"{name}.jpg", locked / f"-my, фото: {number + 5}.JPG")
    for other in ("._x.JPG", ".DS_Store", "Thumbs.db", "x.AAE", "x.DNG", "x.MOV"):
        (locked / other).write_text("not a picture")
    before, inside = contents(locked), folder / "-w ö:写"
    locked.chmod(0o555)
    words = ["preprocess", "--holdout=8", "--json", "-w", inside, "--", folder.name]
    assert '"skipped": false' in cli(*words).stdout
    assert '"skipped": true' in cli(*words).stdout
    assert contents(locked) == before
    for ours, clean in zip(views(inside), views(scene), strict=True):
        np.testing.assert_allclose(ours.camera.projection, clean.camera.projection, atol=0.5)
    out = cli("render-path", "--photo", "--frames=2", "--out=-a: 写.mp4", "-w", inside).stdout
    assert Path(out.strip()).stat().st_size > 1000


@pytest.mark.parametrize("kernel", [(9, 9), (1, 15), (15, 1)])
def test_a_soft_or_shaken_photo_is_blurred_and_a_dark_one_is_not(photos, kernel):
    pictures = [read_picture(photos / f"{name}.jpg") for name in NAMES]
    pictures[0] = ndimage.uniform_filter(pictures[0], (*kernel, 1))
    pictures[5] //= 4
    assert blurred([sharpness(picture) for picture in pictures]) == [0]


def test_48_megapixels_read_as_their_small_copy(photos, tmp_path):
    small = Image.open(photos / "village_05.jpg").resize((400, 300))
    small.resize((8000, 6000), Image.Resampling.NEAREST).save("large.jpg", quality=90)
    assert psnr(read_picture(tmp_path / "large.jpg", 400), np.array(small)) > 33


def test_input_past_a_limit_is_refused_before_any_work(photos, tmp_path):
    folder = shutil.copytree(photos, tmp_path / "in")
    Image.new("1", (20_000, 15_001)).save(folder / "a-map.png")
    with pytest.raises(StyleError, match=r"a-map\.png has over 300,000,000 pixels"):
        stylecli.preprocess(folder)
    for number in range(limits.MAX_PHOTOS):
        (folder / f"{number}.jpg").touch()
    with pytest.raises(StyleError, match="the limit is 2000"):
        stylecli.preprocess(folder)


@pytest.mark.parametrize("size", [(1, 1), (12, 9), (3000, 4), (7000, 5000)])
def test_a_tiny_thin_or_huge_painting_gives_its_colours(workspace, size):
    painting = Image.open(find_style("vangogh")).resize(size, Image.Resampling.BOX)
    painting.save("odd.jpg", quality=95)
    mean = read_picture(Path("odd.jpg"), 500).mean((0, 1))
    np.testing.assert_allclose(colours_of("odd.jpg", quality="draft").mean(0), mean, atol=30)


def test_a_painting_of_one_colour_paints_that_colour(workspace, brief):
    Image.new("RGB", (300, 200), (200, 40, 90)).save("flat.png")
    assert np.abs(colours_of("flat.png").astype(int) - (200, 40, 90)).mean() < 6
