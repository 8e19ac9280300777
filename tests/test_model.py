import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from stylecli.style.aggregation import SetAbstraction
from stylecli.style.decoder import Conv
from stylecli.style.grouping import CENTRES, NEIGHBOURS, group, normalised
from stylecli.style.statistics import Moments
from stylecli.style.transform import Factor, matrix_roots
from stylecli.style.winograd import Winograd

CPU = torch.device("cpu")
seeds = st.integers(0, 2**31)


def sheet(random, count):
    """A bent surface, four fifths of whose points crowd one corner."""
    xy = random.random((count, 2)) * np.where(np.arange(count) % 5, 0.3, 1)[:, None]
    return np.column_stack([xy, 0.2 * np.sin(4 * xy[:, 0])])


@given(seeds)
def test_untrained_factors_give_the_scene_the_styles_covariance(seed):
    generator = torch.Generator().manual_seed(seed)
    mixes = torch.randn(2, 1, 8, 8, generator=generator) / 4 + 2 * torch.eye(8)
    scene, style = torch.randn(2, 1, 500, 8, generator=generator) @ mixes
    whitening = Factor(8, True)(scene, matrix_roots(Moments.of(scene).covariance, 1e-6)[1])
    colouring = Factor(8, True)(style, matrix_roots(Moments.of(style).covariance, 1e-6)[0])
    moved = Moments.of(scene @ (colouring @ whitening).mT)
    torch.testing.assert_close(moved.covariance, Moments.of(style).covariance, atol=2e-2, rtol=0)


@given(seeds, st.floats(-1e-4, 0))
def test_roots_survive_an_eigenvalue_that_rounding_left_negative(seed, lowest):
    turn = torch.linalg.qr(torch.randn(3, 3, generator=torch.Generator().manual_seed(seed)))[0]
    covariance = turn @ torch.diag(torch.tensor([1, 0, lowest])) @ turn.T
    root = matrix_roots(covariance[None], 1e-6)[0][0]
    torch.testing.assert_close(root, turn[:, :1] @ turn[:, :1].T, atol=0.012, rtol=0)


@given(seeds, st.floats(0.01, 100))
def test_neither_the_sky_nor_the_scenes_unit_changes_the_normalisation(seed, unit):
    random = np.random.default_rng(seed)
    ground, sky = sheet(random, 300), 50 * random.normal(size=(600, 3))
    alone = normalised(ground, np.zeros(300, bool))
    both = normalised(unit * np.vstack([ground, sky]) + 7, np.arange(900) >= 300)
    np.testing.assert_allclose(both[:300], alone, atol=1e-4)
    assert np.linalg.norm(both, axis=1).max() < 1 + 1e-5


@given(
    seeds,
    st.integers(1, 3),
    st.integers(1, 45),
    st.integers(1, 45),
    st.sampled_from([24, 36, 64, 128]),
)
def test_winograd_equals_a_plain_convolution_and_its_gradient(seed, batch, height, width, inputs):
    torch.manual_seed(seed)
    maps = torch.randn(batch, inputs, height, width, requires_grad=True)
    weight, bias = torch.randn(192 - inputs, inputs, 3, 3) / 30, torch.randn(192 - inputs)
    ours, plain = Winograd(weight, bias)(maps), torch.conv2d(maps, weight, bias, padding=1).relu()
    torch.testing.assert_close(ours, plain, atol=2e-4, rtol=0)
    gradients = [torch.autograd.grad(result.square().sum(), maps)[0] for result in (ours, plain)]
    torch.testing.assert_close(*gradients, atol=2e-3, rtol=0)


def test_the_decoders_convolution_is_the_same_with_and_without_gradients():
    conv, maps = Conv(96, 160), torch.randn(2, 96, 9, 14)
    with torch.no_grad():
        quick = conv(maps)
    torch.testing.assert_close(quick, conv(maps), atol=1e-3, rtol=0)


def test_groups_have_the_papers_sizes_and_spread_evenly():
    xyz = sheet(np.random.default_rng(0), 12_000)
    levels = group(xyz, np.zeros(len(xyz), bool), CPU)
    assert tuple(len(level.centres) for level in levels) == CENTRES == (4096, 2048, 1024)
    for level in levels:
        assert level.members.shape[1] <= NEIGHBOURS
        apart = level.positions[level.members] - level.positions[level.centres, None]
        assert apart.norm(dim=2).max() <= 1.0001
    last = levels[-1].positions.numpy()
    centres = last[levels[-1].centres]
    between = np.sort(cdist(centres, centres))[:, 1]
    # The law of farthest points: none is farther from a centre than two centres are apart.
    assert cdist(last, centres).min(1).max() <= between.min() * 1.0001
    kept = levels[0].centres[levels[1].centres[levels[2].centres]]
    assert (xyz[kept, :2] < 0.3).all(1).mean() < 0.5


def test_set_abstraction_is_the_maximum_over_each_members_offset_and_features():
    torch.manual_seed(0)
    groups = group(sheet(np.random.default_rng(0), 500), np.zeros(500, bool), CPU)[0]
    module, features = SetAbstraction(6, 5), torch.randn(500, 2, 6)
    offsets = groups.positions[groups.members] - groups.positions[groups.centres, None]
    each = module.before(features[groups.members]) + module.offset(offsets)[:, :, None]
    expected = module.after(each.amax(1))
    torch.testing.assert_close(module(features, groups), expected, atol=1e-4, rtol=0)
