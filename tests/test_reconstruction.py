"""The village through SfM, stereo and fusion, against its exact cameras and depth."""

import shutil

import numpy as np
import pycolmap
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

import stylecli
from stylecli.demo.raycast import photograph, true_depth
from stylecli.depth.exposure import exposed
from stylecli.geometry.camera import UP
from stylecli.pictures import read_picture, to_bytes
from stylecli.render.fast import FastSplatter
from stylecli.render.rules import SKY_DEPTH
from stylecli.stages.build_cloud import ensure_cloud
from stylecli.stages.stored import read_cloud
from stylecli.workspace import Workspace
from tests.village import CAMERAS, NAMES, metres_from_workspace, psnr, views

HOLDOUT = stylecli.RenderOptions(photo=True, path="holdout")


def held_out_frame(workspace, out):
    stylecli.render_path(out, workspace, HOLDOUT)
    return read_picture(out / "village_04.png")


def test_cameras_are_where_the_photos_were_taken(scene):
    metres = metres_from_workspace(scene)
    assert [view.name for view in views(scene)] == NAMES
    for view, truth in zip(views(scene), CAMERAS, strict=True):
        camera = view.camera.in_world(metres)
        assert np.linalg.norm(camera.position - truth.position) < 0.08
        assert Rotation.from_matrix(camera.rotation @ truth.rotation.T).magnitude() < 0.005
        assert camera.mean_focal_px == pytest.approx(truth.mean_focal_px, rel=0.02)


def test_the_workspace_is_level(scene):
    up = metres_from_workspace(scene)[:, :3] @ UP
    assert up @ UP / np.linalg.norm(up) > np.cos(np.radians(3))


def test_depth_is_right_and_the_sky_is_far(scene):
    metres = np.linalg.norm(metres_from_workspace(scene)[:, 0])
    for name, camera in zip(NAMES[1::5], CAMERAS[1::5], strict=True):
        truth, found = true_depth(camera), np.load(scene / "depth" / f"{name}.npz")["depth"]
        near, sky = truth < 40, ndimage.minimum_filter(np.isinf(truth), 5)
        assert (abs(found[near] * metres / truth[near] - 1) < 0.03).mean() > 0.85
        assert (found[sky] > SKY_DEPTH).mean() > 0.9


def test_the_colmap_model_describes_the_images(scene):
    model = pycolmap.Reconstruction(scene / "sparse" / "0")
    assert {i.name for i in model.images.values()} == {p.name for p in scene.glob("images/*")}
    assert {camera.model.name for camera in model.cameras.values()} == {"PINHOLE"}
    assert 0 < model.compute_mean_reprojection_error() < 0.5


def test_a_held_out_photo_is_rendered_well_without_its_pixels(scene, tmp_path):
    assert not (scene / "depth" / "village_04.npz").exists()
    copy = shutil.copytree(scene, tmp_path / "copy")
    for unread in ("images/village_04.png", "cloud.npz"):
        (copy / unread).unlink()
    photo = read_picture(scene / "images" / "village_04.png")
    assert psnr(held_out_frame(copy, tmp_path / "out"), photo) > 25


def test_the_cloud_grows_with_the_surface_not_the_photos(scene):
    cloud = read_cloud(Workspace(scene))
    assert (cloud.xyz.dtype, cloud.rgb.dtype) == (np.float32, np.uint8)
    assert (~cloud.sky).sum() < 3 * CAMERAS[0].pixels


def test_max_points_bounds_the_cloud_and_surfaces_stay_closed(workspace):
    assert 10_000 < stylecli.build_cloud(options=stylecli.CloudOptions(30_000))["points"] <= 30_000
    cloud = read_cloud(Workspace(workspace))
    depth = FastSplatter(cloud.xyz, cloud.spacing).map(views(workspace)[4].camera).depth
    assert (depth[150:240] < 3).mean() > 0.975  # below that, the cloud may simply end


def test_a_passer_by_and_changing_exposure_leave_no_trace(scene, tmp_path):
    (tmp_path / "in").mkdir()
    gains = np.random.default_rng(1).uniform(0.75, 1.1, len(CAMERAS))
    for number, (name, camera, gain) in enumerate(zip(NAMES, CAMERAS, gains, strict=True)):
        picture = to_bytes(photograph(camera) / 255 * gain)
        if number in (3, 5):
            picture[140:230, 50 * number : 50 * number + 30] = (255, 0, 255)
        Image.fromarray(picture).save(tmp_path / "in" / f"{name}.png")
    stylecli.preprocess("in", options=stylecli.PreprocessOptions(holdout=8))
    evened = [v.gain.mean() * g for v, g in zip(views(tmp_path / "workspace"), gains, strict=True)]
    assert np.std(np.delete(evened, 4)) < 0.015
    red, green, blue = held_out_frame("workspace", tmp_path / "out").astype(int).T
    assert (np.minimum(red, blue) - green > 60).sum() < 20  # of the 2,700 in each photo


def test_zooms_and_orientations_mix_in_one_folder(photos, tmp_path):
    folder = shutil.copytree(photos, tmp_path / "in")
    for number, size, focal in ((2, (256, 400), 296), (7, (320, 240), 400)):
        true = CAMERAS[number]
        camera = true.centred(size, focal, true.rotation, true.position)
        Image.fromarray(photograph(camera)).save(folder / f"{NAMES[number]}.jpg", quality=93)
    assert stylecli.preprocess(folder)["images_registered"] == 10
    space = Workspace(tmp_path / "workspace")
    assert views(space.root)[7].camera.mean_focal_px == pytest.approx(400, rel=0.05)
    ensure_cloud(space)
    assert {2, 7} <= set(read_cloud(space).photo.tolist())


@pytest.mark.parametrize("gain", [0.7, 1.3])
def test_a_gain_scales_midtones_keeps_white_and_can_be_undone(gain):
    levels = np.arange(256, dtype=np.uint8)[None, :, None].repeat(3, 2)
    changed = exposed(levels, np.full(3, gain))
    assert changed[0, 80, 0] == pytest.approx(80 / 255 * gain, rel=0.01)
    assert changed[0, 255, 0] == pytest.approx(1)
    undone = exposed(to_bytes(changed), np.full(3, 1 / gain))
    np.testing.assert_allclose(undone, levels / 255, atol=0.012)
