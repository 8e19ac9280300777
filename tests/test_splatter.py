import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from stylecli.errors import StyleError
from stylecli.geometry.camera import Camera
from stylecli.render import make_projector
from stylecli.render import plain as twin
from stylecli.render.fast import FastSplatter
from stylecli.render.holes import draw_whole, fill_holes
from stylecli.render.plain import PlainSplatter
from stylecli.render.rules import EMPTY, packed

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def camera_at(z=0.0, size=(48, 36), x=0.0):
    return Camera.centred(size, size[0], np.eye(3), np.array([x, 0, z]))


def scattered(random, count=1500):
    """Points before, behind and beside the camera, from far under a pixel to many pixels wide."""
    xyz = random.uniform([-2, -2, -0.5], [2, 2, 4], (count, 3)).astype(np.float32)
    return xyz, np.exp(random.uniform(-6, -2, count)).astype(np.float32)


def wall(depth, half, spacing):
    x, y = np.meshgrid(*[np.arange(-half, half, spacing)] * 2)
    xyz = np.column_stack([x.ravel(), y.ravel(), np.full(x.size, depth)]).astype(np.float32)
    return xyz, np.full(x.size, spacing, np.float32)


def gathered(view, picture, count):
    index, sums = view.gather(picture)
    totals = np.zeros((count, picture.shape[2]))
    totals[index] = sums
    return totals


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=cuda)])
@given(random=seeds, channels=st.integers(1, 9))
def test_kernels_equal_their_plain_twin(device, random, channels):
    xyz, spacing = scattered(random)
    values = packed(random.random((len(xyz), channels)))
    fast = FastSplatter(xyz, spacing).map(camera_at())
    plain = PlainSplatter(xyz, spacing, device).map(camera_at())
    picture = fast.draw(values)
    # A point exactly on a threshold may round either way.
    assert np.isclose(fast.depth, plain.depth, rtol=1e-5).mean() > 0.998
    assert np.isclose(picture, plain.draw(values), atol=1e-3).mean() > 0.998
    sums = [gathered(view, picture, len(xyz)) for view in (fast, plain)]
    assert np.isclose(*sums, atol=1e-3, rtol=1e-3).mean() > 0.998


@given(seeds)
def test_gather_is_the_transpose_of_draw(random):
    xyz, spacing = scattered(random)
    view = FastSplatter(xyz, spacing).map(camera_at())
    values, picture = packed(random.random((len(xyz), 3))), packed(random.random((36, 48, 3)))
    back = np.sum(gathered(view, picture, len(xyz)) * values)
    assert np.sum(view.draw(values) * picture) == pytest.approx(back, rel=1e-4)


def test_a_point_lands_where_the_camera_projects_it():
    xyz = np.array([[0.21, -0.13, 2]], np.float32)
    view = FastSplatter(xyz, np.array([0.2], np.float32)).map(camera_at())
    centre = np.argwhere(view.depth < EMPTY).mean(0)[::-1] + 0.5
    np.testing.assert_allclose(centre, camera_at().project(xyz)[0][0], atol=0.5)


@pytest.mark.parametrize(("z", "size"), [(0, (48, 36)), (0.85, (48, 36)), (0, (640, 360))])
def test_a_near_wall_stays_closed_from_close_by_and_at_large_sizes(z, size):
    near, far = wall(1, 0.8, 1 / 48), wall(2, 1.6, 2 / 48)
    splatter = FastSplatter(*(np.concatenate(pair) for pair in zip(near, far, strict=True)))
    is_far = packed(np.repeat([0.0, 1.0], [len(near[0]), len(far[0])])[:, None])
    view = splatter.map(camera_at(z, size))
    np.testing.assert_allclose(view.depth, 1 - z, rtol=1e-4)
    assert view.draw(is_far)[..., 0].max() == 0


def test_distant_fine_texture_averages_instead_of_shimmering():
    xyz, spacing = wall(1, 0.7, 1 / 300)
    values = packed(np.random.default_rng(0).integers(0, 2, (len(xyz), 1)).astype(float))
    splatter = FastSplatter(xyz, spacing)
    first, second = (draw_whole(splatter, camera_at(x=x), values)[..., 0] for x in (0, 1 / 200))
    assert np.abs(first - second).mean() < 0.03  # one point a pixel would give 0.4


def test_discs_are_composited_from_front_to_back():
    camera = camera_at()
    # Half a pixel and one pixel from the centre of pixel (24, 18); the farther point is first.
    xyz = np.float32([[(0.5 + 0.5) / 48 * 2, 0.5 / 48 * 2, 2], [(0.5 + 1) / 48, 0.5 / 48, 1]])
    view = make_projector(xyz, np.ones(2), "cpu", "discs").map(camera)
    near, far = 1 - 1 / 4, (1 - 0.25 / 4) * (1 / 4)
    is_near = view.draw(packed(np.float32([[0], [1]])))[18, 24, 0]
    assert is_near == pytest.approx(near / (near + far), abs=1e-4)
    assert view.depth[18, 24] == 1
    assert view.depth[18, 28] == EMPTY


def test_without_pytorch3d_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pytorch3d", None)
    with pytest.raises(StyleError, match="PyTorch3D cannot be imported") as caught:
        make_projector(*wall(1, 0.1, 0.1), "cpu", "pytorch3d")
    assert "pip install" in caught.value.remedy


def test_a_hole_beside_a_silhouette_fills_from_the_background():
    depth = np.repeat(np.float32([1, EMPTY, 4]), [28, 8, 28])[None].repeat(32, 0)
    picture = packed((depth == 4)[..., None].astype(float)) * (depth < EMPTY)[..., None]
    filled = fill_holes(picture, depth)
    np.testing.assert_allclose(filled[..., -1], 1, atol=1e-5)
    assert filled[:, 28:36, 0].mean() > 0.6


def test_short_of_memory_the_twin_takes_smaller_pieces_and_draws_the_same(monkeypatch):
    xyz, spacing = scattered(random := np.random.default_rng(0), 30_000)
    values, tents = packed(random.random((len(xyz), 3))), twin._Tents
    whole = PlainSplatter(xyz, spacing, "cpu").map(camera_at())

    def cramped(index, *rest):
        if len(index) > 1000:
            raise torch.OutOfMemoryError
        return tents(index, *rest)

    monkeypatch.setattr(twin, "_Tents", cramped)
    view = (splatter := PlainSplatter(xyz, spacing, "cpu")).map(camera_at())
    assert not splatter.whole
    np.testing.assert_allclose(picture := view.draw(values), whole.draw(values), atol=1e-4)
    np.testing.assert_allclose(*(gathered(v, picture, len(xyz)) for v in (view, whole)), atol=1e-4)
