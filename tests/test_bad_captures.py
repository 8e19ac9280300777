import shutil

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy import ndimage
from scipy.spatial.transform import Rotation

import stylecli
from stylecli.capture.features import Features
from stylecli.capture.lookalikes import contradicted
from stylecli.capture.pairs import choose_pairs
from stylecli.demo.raycast import write_photos
from stylecli.geometry.camera import Camera, looking
from stylecli.pictures import to_bytes
from tests.village import CAMERAS, NAMES, cli, contents


def unrelated(seed):
    noise = np.random.default_rng(seed).normal(size=(256, 400, 3))
    return Image.fromarray(to_bytes(0.5 + 1.5 * ndimage.gaussian_filter(noise, (2, 2, 0))))


def turning(folder):
    rotations = [looking(np.array([x, -0.1, 1])) for x in np.linspace(-0.4, 0.4, 6)]
    write_photos(
        [Camera.centred((400, 256), 300, r, CAMERAS[5].position) for r in rotations], folder
    )


def blank(folder):
    for number in range(5):
        Image.new("RGB", (400, 256), (200 + 8 * number, 200, 190)).save(folder / f"{number}.jpg")


def scattered(folder):
    for number in range(5):
        unrelated(number).save(folder / f"{number}.jpg")


@pytest.mark.parametrize(
    ("shoot", "cause"),
    [
        (turning, "taken from one spot"),
        (blank, "too little detail"),
        (scattered, "0 of 5 photos could be placed"),
        (lambda folder: unrelated(0).save(folder / "only.jpg"), "at least 3 are needed"),
        (lambda folder: folder.rmdir(), "does not exist"),
    ],
)
def test_each_cause_has_its_own_message_and_nothing_is_lost(shoot, cause, scene, tmp_path):
    workspace = shutil.copytree(scene, tmp_path / "workspace")
    (tmp_path / "in").mkdir()
    shoot(tmp_path / "in")
    result = cli("preprocess", "in", "--quiet")
    assert (result.exit_code, result.stdout) == (1, "")
    problem, remedy = result.stderr.splitlines()
    assert cause in problem
    assert remedy
    assert contents(workspace) == contents(scene)


def test_bad_photos_among_good_ones_are_named_and_left_out(photos, tmp_path, caplog):
    folder = shutil.copytree(photos, tmp_path / "in")
    unrelated(0).save(folder / "elsewhere.jpg")
    (folder / "cut.jpg").write_bytes((photos / "village_01.jpg").read_bytes()[:9000])
    shutil.copy(photos / "village_02.jpg", folder / "x copy.jpg")
    Image.open(photos / "village_06.jpg").filter(ImageFilter.BoxBlur(4)).save(folder / "soft.jpg")
    result = stylecli.preprocess(folder)
    assert result["left_out"]["soft"] == "it is blurred"
    assert result["placed"] == NAMES
    assert set(result["left_out"]) == {"elsewhere", "cut", "x copy", "soft"}
    assert all(name in caplog.text for name in result["left_out"])


def test_pairs_grow_in_step_with_the_photos_and_close_a_loop():
    def ring(count):
        world = np.random.default_rng(0).random((20 * count, 128)) ** 4
        world = (512 * world / np.linalg.norm(world, axis=1, keepdims=True)).astype(np.uint8)
        seen = [world.take(range(20 * i, 20 * i + 100), 0, mode="wrap") for i in range(count)]
        return choose_pairs([Features(np.zeros((100, 2)), part) for part in seen], False)

    assert (0, 199) in ring(200)
    assert len(ring(200)) < 4.5 * len(ring(50))


def test_a_lookalike_across_a_walk_is_contradicted_and_a_true_return_is_not():
    def turn(i, j):
        return Rotation.from_euler("y", 10 * (j - i), degrees=True).as_matrix(), 100

    turns = {(i, i + step): turn(i, i + step) for step in (1, 2) for i in range(37 - step)}
    turns[0, 35] = turn(0, 35)
    turns[2, 20] = turn(2, 3)  # the far side of the building, which looks like the near one
    assert contradicted(turns) == [(2, 20)]
