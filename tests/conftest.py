import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import stylecli
from stylecli.demo.raycast import write_photos
from stylecli.style.encoder import Encoder, locate_encoder
from stylecli.style.refinement import SCHEDULES, Level
from tests.village import CAMERAS, DRAFT

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("seeded")
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STYLECLI_WORKSPACE", raising=False)


@pytest.fixture(scope="session")
def encoder_file():
    try:
        return locate_encoder(
            Path(named) if (named := os.environ.get("STYLECLI_ENCODER")) else None
        )
    except stylecli.StyleError:
        pytest.skip("the VGG-16 encoder is not cached and cannot be downloaded")


@pytest.fixture(scope="session")
def encoder(encoder_file):
    return Encoder(encoder_file, torch.device("cpu"), "relu5_3", exact=True)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("village")
    write_photos(CAMERAS, folder)
    return folder


@pytest.fixture(scope="session")
def scene(photos, tmp_path_factory):
    """The village through the real SfM, with photo 4 held out, and a cloud. Not to be changed."""
    workspace = tmp_path_factory.mktemp("scene")
    stylecli.preprocess(photos, workspace, stylecli.PreprocessOptions(holdout=8))
    options = stylecli.RenderOptions(photo=True, frames=1)
    stylecli.render_path(tmp_path_factory.mktemp("frames"), workspace, options)
    return workspace


@pytest.fixture(scope="session")
def painted(scene, encoder_file, tmp_path_factory):
    """The scene with the draft look `vangogh`. Not to be changed."""
    workspace = shutil.copytree(scene, tmp_path_factory.mktemp("painted") / "workspace")
    stylecli.stylize("vangogh", workspace, DRAFT)
    return workspace


@pytest.fixture
def brief(monkeypatch):
    """Refinement in a few steps."""
    monkeypatch.setitem(SCHEDULES, "standard", (Level(256 * 168, 3, (0.8, 0.6)),))


@pytest.fixture
def workspace(painted, tmp_path):
    """A copy of `painted` at the default place."""
    return shutil.copytree(painted, tmp_path / "workspace")
