"""These need neither pycolmap nor ffmpeg."""

import pytest
import torch

from stylecli import Compute
from stylecli.cloud.build import build
from stylecli.hardware.devices import from_batch, to_batch
from stylecli.pictures import read_picture, to_bytes
from stylecli.render import make_projector
from stylecli.render.rules import packed
from stylecli.style.baking import bake
from stylecli.style.features import back_project
from stylecli.style.library import find_style
from stylecli.style.painter import Painter
from stylecli.style.strokes import Strokes
from stylecli.style.weights import load_model
from tests.village import CAMERAS, exact_sources, psnr

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
DEVICES = ("cpu", "cuda")


@pytest.fixture(scope="module")
def village(encoder_file):
    sources = exact_sources(CAMERAS[3:6])
    networks = [load_model(Compute().weights_file, encoder_file, torch.device(d)) for d in DEVICES]
    return sources, build(sources, 1_000_000), [(read_picture(find_style("vangogh")), 1)], networks


def test_cuda_bakes_what_the_cpu_does(village):
    sources, cloud, paintings, networks = village
    baked = []
    for model, encoder in networks:
        features, sample = back_project(cloud, sources, model, encoder)
        scene = model.scene(sample.activations, sample.colours, sample.groups)
        painter = Painter(cloud, features, scene, model, encoder, 1).in_style(paintings)
        baked.append(to_bytes(bake(cloud, painter, [source.camera for source in sources])))
    assert psnr(*baked) > 28


def test_cuda_moves_strokes_the_way_the_cpu_does(village):
    sources, _, paintings, networks = village
    gradients = []
    for _, encoder in networks:
        photo, strokes = (
            to_batch(sources[0].colour(), encoder.device),
            Strokes(paintings, encoder, 1e5, True),
        )
        gradient = strokes.gradient(photo.flip(3), photo, torch.Generator().manual_seed(0), True)
        gradients.append(torch.tensor(from_batch(gradient)).flatten())
    assert torch.cosine_similarity(*gradients, dim=0) > 0.7


@pytest.mark.parametrize("renderer", ["tents", "discs"])
def test_cuda_draws_what_the_cpu_does(village, renderer):
    sources, cloud, *_ = village
    views = [
        make_projector(cloud.xyz, cloud.spacing, d, renderer).map(sources[1].camera)
        for d in DEVICES
    ]
    assert psnr(*(to_bytes(view.draw(packed(cloud.rgb))) for view in views)) > 40
