import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from stylecli.demo.raycast import walk
from stylecli.geometry.camera import UP, Camera
from stylecli.geometry.frame import align, find_up, standard_frame
from stylecli.geometry.paths import tour

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def any_camera(random):
    pose = np.column_stack([Rotation.random(rng=random).as_matrix(), random.normal(size=3)])
    size = tuple(random.integers(8, 40, 2).tolist())
    return Camera(size, tuple(random.uniform(20, 60, 2)), tuple(random.uniform(5, 20, 2)), pose)


def any_similarity(random):
    linear = Rotation.random(rng=random).as_matrix() * random.uniform(0.2, 5)
    return np.column_stack([linear, random.normal(size=3)])


def seen_points(camera, random):
    return camera.unproject(random.uniform(1, 5, camera.size[::-1])).astype(float)


def standard_walk():
    cameras = walk(12, (64, 48))
    return [camera.in_world(standard_frame(cameras, 15)) for camera in cameras]


@given(seeds)
def test_unprojected_pixels_project_to_their_centres(random):
    camera = any_camera(random)
    pixels, _ = camera.project(seen_points(camera, random))
    np.testing.assert_allclose(pixels[3, 5], [5.5, 3.5], atol=1e-3)


@given(seeds)
def test_moving_the_world_with_the_camera_changes_no_pixel(random):
    camera, moved = any_camera(random), any_similarity(random)
    xyz = seen_points(camera, random)
    pixels, _ = camera.in_world(moved).project(xyz @ moved[:, :3].T + moved[:, 3])
    np.testing.assert_allclose(pixels, camera.project(xyz)[0], atol=1e-6)


@given(seeds)
def test_a_turned_camera_sees_the_turned_picture(random):
    camera = any_camera(random)
    np.testing.assert_allclose(camera.turned_left().rays(), np.rot90(camera.rays()), atol=1e-5)


@given(seeds)
def test_transfer_equals_unprojecting_and_projecting(random):
    first, second = any_camera(random), any_camera(random)
    point = first.unproject(np.full(first.size[::-1], 2.0))[3, 5]
    moved = first.transfer_to(second) @ [5.5, 3.5, 1, 1 / 2]
    np.testing.assert_allclose(2 * moved, second.projection @ [*point, 1], atol=1e-3)


@given(seeds)
def test_align_recovers_a_similarity(random):
    moved, points = any_similarity(random), random.normal(size=(6, 3))
    targets = points @ moved[:, :3].T + moved[:, 3]
    np.testing.assert_allclose(align(points, targets), moved, atol=1e-9)


@given(seeds)
def test_up_is_found_in_any_world_although_the_cameras_tilt(random):
    moved = any_similarity(random)
    up = find_up([camera.in_world(moved) for camera in walk(12, (64, 48))])
    assert up @ moved[:, :3] @ UP / np.linalg.norm(moved[:, 0]) > np.cos(np.radians(1.5))


def test_a_tour_moves_evenly_and_turns_gently():
    frames = tour(standard_walk()).frames(100, (64, 48))
    steps = np.diff([[*c.position, *c.rotation.ravel() / 2**0.5] for c in frames], axis=0)
    speeds = np.linalg.norm(steps, axis=1)
    assert speeds.max() < 1.01 * speeds.min()
    assert np.linalg.norm(np.diff(steps, axis=0), axis=1).max() < 0.15 * speeds.mean()


@given(seeds)
def test_photos_in_no_order_give_the_same_tour(random):
    cameras = standard_walk()
    shuffled = [cameras[i] for i in random.permutation(len(cameras))]
    assert tour(shuffled).length == pytest.approx(tour(cameras).length, rel=0.02)
