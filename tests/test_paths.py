import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

import stylecli
from stylecli import RenderOptions
from stylecli.demo.raycast import true_depth
from stylecli.geometry import moves
from stylecli.geometry.camera import UP, Camera, looking
from stylecli.geometry.paths import pose_of, tour, travelled
from stylecli.pictures import read_picture
from stylecli.render.fast import FastSplatter
from stylecli.render.framing import holes, out_of_walls
from stylecli.stages.directing import direct
from stylecli.stages.stored import read_cloud
from stylecli.workspace import Workspace
from tests.village import CAMERAS, cli, metres_from_workspace, psnr, video_frames, views

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
SIZE = (64, 48)


def held(random, positions, aims):
    """Hand-held, and in no order."""
    shake = Rotation.from_rotvec(random.normal(0, 0.03, (len(positions), 3))).as_matrix()
    turns = shake @ np.array([looking(way) for way in aims - positions])
    cameras = [
        Camera.centred(SIZE, 60, turn, at) for turn, at in zip(turns, positions, strict=True)
    ]
    return [cameras[k] for k in random.permutation(len(cameras))]


def ring(random, degrees):
    angles = np.radians(np.linspace(0, degrees, 24)) + random.uniform(0, 7)
    return held(random, np.column_stack([np.sin(angles), 0 * angles - 0.2, np.cos(angles)]), 0)


def plan(scene, **options):
    return direct(space := Workspace(scene), read_cloud(space), RenderOptions(**options))


def frames_in(folder):
    return [read_picture(file) for file in sorted(Path(folder).iterdir())]


@given(seeds)
def test_the_move_suits_the_capture(random):
    grid = np.mgrid[-0.2:0.2:5j, -0.1:0.1:4j, 0:0:1j].reshape(3, -1).T
    street = np.linspace([0, 0, 0], [0, 0, 5], 20)
    assert moves.suited(ring(random, 345)) == moves.suited(ring(random, 100)) == "orbit"
    assert moves.suited(held(random, grid, np.array([0, 0, 2]))) == "spiral"
    assert moves.suited(held(random, street, street + np.array([0, 0, 1]))) == "tour"


@given(seeds, st.sampled_from([100, 200, 345]))
def test_an_orbit_goes_as_far_round_as_the_photos_and_faces_their_subject(random, degrees):
    path = moves.orbit(ring(random, degrees))
    frames = path.frames(60, SIZE)
    positions = np.array([camera.position for camera in frames])
    assert path.closed == (degrees == 345)
    assert travelled(positions)[-1] == pytest.approx(np.radians(degrees), rel=0.07)
    np.testing.assert_allclose(np.hypot(*positions.T[::2]), 1, atol=0.05)
    np.testing.assert_allclose([c.project(np.zeros(3))[0] for c in frames], [[32, 24]] * 60, atol=5)


@given(seeds, st.booleans())
def test_a_shot_eases_and_a_loop_joins_up(random, closed):
    path = moves.orbit(ring(random, 345 if closed else 90))

    def speeds(cameras):
        return np.diff(travelled(np.array([pose_of(camera) for camera in cameras])))

    once, loop = speeds(path.shot(100, SIZE)), speeds(2 * path.shot(200, SIZE, loop=True))
    assert max(once[0], once[-1]) < 0.02 * once.max()
    assert once.sum() == pytest.approx(path.length, rel=0.01)
    assert np.abs(np.diff(loop)).max() < 0.15 * loop.max()


@given(seeds)
def test_a_path_meets_its_keyframes(random):
    keyframes = held(random, random.normal(size=(4, 3)), random.normal(size=(4, 3)))
    poses = moves.through(keyframes).poses
    assert all(np.abs(poses - pose_of(key)).max(1).min() < 1e-6 for key in keyframes)


def test_an_orbit_gives_way_to_a_wall_that_the_photographer_walked_round():
    photos = ring(np.random.default_rng(0), 120)
    path = moves.orbit(photos)
    wall = path.poses[120, :3] + np.random.default_rng(0).normal(0, 0.01, (500, 3))
    positions = np.array([camera.position for camera in photos])
    positions *= 1 - 0.3 * np.exp(-np.square(positions - wall[0]).sum(1, keepdims=True) / 0.1)
    moved = out_of_walls(path, positions, wall).poses[:, :3]
    assert np.linalg.norm(moved - wall.mean(0), axis=1).min() > 0.1


@pytest.mark.parametrize("path", ["auto", "tour", "orbit", "spiral"])
def test_every_move_is_level_and_covered(scene, path):
    cameras, cloud = plan(scene, path=path, frames=12).cameras, read_cloud(Workspace(scene))
    assert max(abs(camera.rotation[0] @ UP) for camera in cameras) < 0.002
    assert holes(FastSplatter(cloud.xyz, cloud.spacing), cameras).mean() < 0.02
    way = travelled(np.array([pose_of(camera) for camera in cameras]))[-1]
    assert way > 0.7 * tour([view.camera for view in views(scene)]).length


def test_a_saved_path_renders_the_same_frames(workspace):
    cli(
        "render-path",
        "-o",
        "a/",
        "--frames",
        4,
        "--fps",
        8,
        "--size",
        "96x128",
        "--save-path",
        "p.json",
    )
    result = json.loads(cli("render-path", "-o", "b/", "--path", "p.json", "--json").stdout)
    assert (result["frames"], result["fps"], result["size"]) == (4, 8, [96, 128])
    assert psnr(np.array(frames_in("a")), np.array(frames_in("b"))) > 45
    assert cli("render-path", "-o", "c/", "--save-path", "p.json").exit_code == 2


def test_a_path_in_nerfstudios_training_frame_is_carried_back(scene):
    photo, stored = views(scene)[2].camera, json.loads((scene / "views.json").read_text())
    given = photo.in_world(np.linalg.inv([*stored["world_from_input"], [0, 0, 0, 1]])[:3])
    turn, shift = Rotation.from_rotvec([1, 0.2, 0]).as_matrix(), np.array([3, 1, 2])
    matrix = np.eye(4)
    matrix[:3, :3] = turn @ given.rotation.T @ np.diag([1, -1, -1])
    matrix[:3, 3] = 0.3 * (turn @ given.position + shift)
    entry = {"camera_to_world": matrix.ravel().tolist(), "fov": 50}
    path = {"render_width": 64, "render_height": 48, "seconds": 1, "camera_path": [entry]}
    Path("p.json").write_text(json.dumps(path))
    parser = {"transform": np.column_stack([turn, shift]).tolist(), "scale": 0.3}
    Path("dataparser_transforms.json").write_text(json.dumps(parser))
    (camera,) = plan(scene, path="p.json").cameras
    np.testing.assert_allclose(camera.cam_from_world, photo.cam_from_world, atol=1e-6)
    assert camera.focal_px[1] == pytest.approx(24 / np.tan(np.radians(25)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("keys.txt", "village_01\n0 0 0  0.1 0 1  40\n"),
        ("keys.txt", "\ufeff# from the left\r\n village_01.jpg \r\n\r\n0, 0, 0, 0.1, 0, 1, 40"),
        ("keys.json", '["village_01", [0, 0, 0, 0.1, 0, 1, 40]]'),
    ],
)
def test_written_keyframes_are_followed(scene, name, text):
    Path(name).write_bytes(text.encode())
    first, *_, last = plan(scene, path=name, frames=5).cameras
    np.testing.assert_allclose(
        first.cam_from_world, views(scene)[1].camera.cam_from_world, atol=1e-6
    )
    np.testing.assert_allclose(last.project(np.array([0.1, 0, 1]))[0], [200, 128], atol=1e-3)
    assert last.fov_deg == pytest.approx(40)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("village_77", "village_77"),
        ("", "0 keyframes"),
        ("0 0 0 0 0 0", "another point"),
        ("0 0 0 0 0 nan", "another point"),
        ("0 0 0 0 0 1 400", "400"),
        ("0 0 -1 0 0 -2", "almost nothing"),
    ],
)
def test_a_wrong_path_names_its_cause(scene, text, cause):
    Path("keys.txt").write_text(text)
    with pytest.raises(stylecli.StyleError, match=cause):
        plan(scene, path="keys.txt")


@pytest.mark.parametrize("ending", ["mp4", "webm", "gif"])
def test_each_format_holds_the_frames(workspace, ending):
    words = ("render-path", "--photo", "--seconds", 0.5, "--fps", 10, "-o")
    cli(*words, "frames/"), cli(*words, f"tour.{ending}")
    assert psnr(video_frames(f"tour.{ending}"), np.array(frames_in("frames"))) > 27


def test_the_photo_stands_beside_the_look_or_is_wiped_away(workspace):
    for folder, *words in (
        ["look"],
        ["photo", "--photo"],
        ["side", "--compare=side"],
        ["wipe", "--compare=wipe"],
    ):
        cli("render-path", "--frames", 3, "-o", folder, *words)
    look, photo, side, wipe = map(frames_in, ("look", "photo", "side", "wipe"))
    np.testing.assert_array_equal(side, np.concatenate([photo, look], axis=2))
    np.testing.assert_array_equal(
        wipe, [photo[0], np.hstack([look[1][:, :200], photo[1][:, 200:]]), look[2]]
    )


def test_depth_frames_hold_the_true_depth(workspace):
    cli("render-path", "--depth", "--path", "holdout", "-o", "depth/")
    levels, truth = np.asarray(Image.open("depth/village_04.png")), true_depth(CAMERAS[4])
    metres = levels / 3000 * np.linalg.norm(metres_from_workspace(workspace)[:, 0])
    assert np.median(np.abs(metres / truth - 1)[truth < 100]) < 0.03
    assert (levels[np.isinf(truth)] == 65535).mean() > 0.8
