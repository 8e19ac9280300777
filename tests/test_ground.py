import numpy as np

from stylecli.demo.raycast import photograph, walk
from stylecli.depth.ground import find_ground
from stylecli.depth.maps import Estimate
from stylecli.depth.settle import GroundMatch


def test_the_floor_is_found_and_a_table_is_not_taken_for_it():
    random = np.random.default_rng(0)
    floor, table = random.uniform([-2, 1, 1], [2, 1, 4], (2, 900, 3))
    table = table * [0.4, 0.5, 0.4] + [0, 0, 0.5]
    xyz = np.concatenate([floor, table])
    np.testing.assert_allclose(find_ground(xyz, np.zeros_like(xyz)), [0, -1, 0, 1], atol=0.01)


def test_a_wrongly_tilted_ground_settles_on_the_real_one():
    views = []
    for camera in walk(4, (120, 120), arc_deg=8):
        smaller = camera.in_world(np.eye(3, 4) / 12)
        views.append(Estimate(smaller, photograph(camera), np.ones(3), None, None, None))
    rough = np.array([0, -1, -0.015, 0.003])
    settled = GroundMatch(rough, [(a, b) for a in views for b in views if a is not b]).settled()
    ahead = np.array([0, 0, -0.65, 1])
    assert abs(rough @ ahead) > 0.012
    assert abs(settled @ ahead) < 0.004
