"""Each format is written here from the true cameras, by its own conventions, and read back."""

import json
import shutil

import numpy as np
import pycolmap
import pytest
from PIL import Image

import stylecli
from stylecli.capture.discover import discover
from stylecli.capture.posed import given_cameras
from stylecli.capture.undistort import Undistortion
from stylecli.demo.raycast import true_depth
from stylecli.pictures import read_picture
from tests.village import CAMERAS, NAMES, metres_from_workspace, psnr, views

FOCAL = CAMERAS[0].mean_focal_px


@pytest.fixture
def data(photos, tmp_path):
    shutil.copytree(photos, tmp_path / "data" / "images")
    return tmp_path / "data"


def write_colmap(root, cameras=CAMERAS, text=False):
    model = pycolmap.Reconstruction()
    size = dict(zip(("width", "height"), cameras[0].size, strict=True))
    params = [*cameras[0].focal_px, *cameras[0].principal_px]
    model.add_camera_with_trivial_rig(
        pycolmap.Camera(camera_id=1, model="PINHOLE", params=params, **size)
    )
    for number, (name, camera) in enumerate(zip(NAMES, cameras, strict=True), 1):
        image = pycolmap.Image(name=f"{name}.jpg", camera_id=1, image_id=number)
        model.add_image_with_trivial_frame(image, pycolmap.Rigid3d(camera.cam_from_world))
    (root / "sparse" / "1").mkdir(parents=True)
    (model.write_text if text else model.write)(root / "sparse" / "1")


def write_transforms(root, cameras=CAMERAS, top=None, each=None):
    frames = []
    for name, camera in zip(NAMES, cameras, strict=True):
        matrix = np.eye(4)
        matrix[:3] = np.column_stack([camera.rotation.T * [1, -1, -1], camera.position])
        frame = {"file_path": f"./images/{name}", "transform_matrix": matrix.tolist()}
        frames.append(frame | (each or {}))
    frames.append(frames[0] | {"file_path": "images/missing.jpg"})
    top = {"camera_angle_x": 2 * np.arctan(200 / FOCAL)} if top is None else top
    (root / "transforms.json").write_text(json.dumps(top | {"frames": frames}))


def write_llff(root, cameras=CAMERAS):
    rows = []
    for camera in cameras:
        right, down, forward = camera.rotation
        full_size = [4 * 256, 4 * 400, 4 * FOCAL]
        matrix = np.column_stack([down, right, -forward, camera.position, full_size])
        rows.append([*matrix.ravel(), 1, 100])
    np.save(root / "poses_bounds.npy", rows)


FORMATS = {
    "colmap binary": write_colmap,
    "colmap text": lambda root: write_colmap(root, text=True),
    "transforms with an angle": write_transforms,
    "transforms with lenses in the frames": lambda root: write_transforms(
        root, top={}, each={"fl_x": 2 * FOCAL, "w": 800, "h": 512, "cx": 400, "cy": 256}
    ),
    "llff": write_llff,
}


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_known_points_project_to_their_pixels(data, write):
    write(data)
    found = given_cameras(discover(data))
    assert sorted(path.stem for path in found) == NAMES
    points = np.array([[0.9, -9, 9.5], [-1, 0, -1], [4.6, -2, 1.5]])
    for path, given in found.items():
        width, height = given.lens.size
        lens = pycolmap.Camera(
            model=given.lens.model, width=width, height=height, params=given.lens.parameters
        )
        pixels = lens.img_from_cam(pycolmap.Rigid3d(given.cam_from_world) * points) * 400 / width
        expected, _ = CAMERAS[NAMES.index(path.stem)].project(points)
        np.testing.assert_allclose(pixels, expected, atol=1e-3)


def test_given_cameras_and_dense_depth_are_kept(data, tmp_path):
    write_colmap(data)
    (data / "stereo" / "depth_maps").mkdir(parents=True)
    for name, camera in zip(NAMES, CAMERAS, strict=True):
        values = np.nan_to_num(true_depth(camera), posinf=0).astype("<f4").tobytes()
        (data / f"stereo/depth_maps/{name}.jpg.geometric.bin").write_bytes(b"400&256&1&" + values)
    assert stylecli.preprocess(data)["kind"] == "colmap"
    metres = metres_from_workspace(tmp_path / "workspace")
    camera = views(tmp_path / "workspace")[5].camera.in_world(metres)
    np.testing.assert_allclose(camera.projection, CAMERAS[5].projection, atol=1e-3)
    found = np.load("workspace/depth/village_05.npz")["depth"] * np.linalg.norm(metres[:, 0])
    truth = true_depth(CAMERAS[5])
    assert np.median(abs(found[truth < 40] / truth[truth < 40] - 1)) < 5e-4


def test_cameras_describe_stored_pixels_and_the_result_is_upright(data, photos, tmp_path):
    for path in (data / "images").iterdir():
        exif = Image.Exif()
        exif[274] = 6
        Image.fromarray(np.rot90(read_picture(path))).save(path, quality=98, exif=exif)
    write_colmap(data, [camera.turned_left() for camera in CAMERAS])
    stylecli.preprocess(data)
    upright = read_picture(tmp_path / "workspace/images/village_03.png")
    assert psnr(upright, read_picture(photos / "village_03.jpg")) > 35
    metres = metres_from_workspace(tmp_path / "workspace")
    camera = views(tmp_path / "workspace")[3].camera.in_world(metres)
    np.testing.assert_allclose(camera.projection, CAMERAS[3].projection, atol=1e-3)


def test_cameras_that_belong_to_other_photos_are_refused(data):
    write_transforms(data, [CAMERAS[i] for i in (5, 0, 8, 2, 9, 1, 6, 3, 7, 4)])
    with pytest.raises(stylecli.StyleError, match="do not fit the photos"):
        stylecli.preprocess(data)


def test_unequal_llff_counts_are_an_error(data):
    write_llff(data, CAMERAS[1:])
    with pytest.raises(stylecli.StyleError, match=r"\(9, 17\), but there are 10 photos"):
        stylecli.preprocess(data)


def test_a_missing_field_is_named(data):
    write_transforms(data, top={})
    with pytest.raises(stylecli.StyleError, match="fl_x or camera_angle_x"):
        stylecli.preprocess(data)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        ("SIMPLE_RADIAL", [150, 100, 75, -0.12]),
        ("OPENCV", [150, 155, 98, 77, 0.1, -0.02, 0.003, 0.002]),
        ("OPENCV_FISHEYE", [110, 110, 100, 75, 0.02, 0, 0, 0]),
    ],
)
def test_undistortion_gives_what_a_pinhole_would_have_seen(model, params):
    def pattern(rays):
        return 127 + 120 * np.sin(6 * rays[..., [0, 1, 0]] / rays[..., 2:])

    lens = Undistortion(pycolmap.Camera(model=model, width=200, height=150, params=params))
    pixels = np.stack(np.meshgrid(np.arange(200), np.arange(150)), -1).reshape(-1, 2) + 0.5
    photo = pattern(lens.rays_of(pixels)).reshape(150, 200, 3).round().astype(np.uint8, order="C")
    assert psnr(lens.picture(photo), pattern(lens.camera.rays())) > 45


@pytest.mark.parametrize("focal", [float("nan"), float("inf"), -300])
def test_an_impossible_lens_is_named(data, focal):
    write_transforms(data, top={"fl_x": focal})
    with pytest.raises(
        stylecli.StyleError, match=rf"transforms\.json cannot be read: a lens .*{focal}"
    ):
        given_cameras(discover(data))
