"""A model's file: half-precision safetensors that record the architecture and the encoder."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from stylecli.errors import StyleError
from stylecli.files import whole_file
from stylecli.style.architecture import Architecture
from stylecli.style.encoder import Encoder
from stylecli.style.model import StyleModel

WEIGHTS_FORMAT = 1


def save_model(model: StyleModel, path: Path) -> None:
    tensors = {name: value.half().contiguous() for name, value in model.state_dict().items()}
    description = {
        "format": WEIGHTS_FORMAT,
        "architecture": asdict(model.architecture),
        "encoder": model.encoder_fingerprint,
    }
    with whole_file(path) as partial:
        save_file(tensors, partial, {"stylecli": json.dumps(description)})


def load_model(
    path: Path, encoder_file: Path | None, device: torch.device, last: str = "relu4_1"
) -> tuple[StyleModel, Encoder]:
    """The model, and the encoder that it was trained with."""
    remedy = "Name a weights file that `stylecli train` wrote, or leave --weights out."
    try:
        with safe_open(path, "pt") as file:
            description = json.loads((file.metadata() or {})["stylecli"])
            if description["format"] > WEIGHTS_FORMAT:
                raise StyleError(f"{path} is from a newer stylecli.", "Upgrade stylecli.")
            shape = description["architecture"]
            architecture = Architecture(**shape | {"widths": tuple(shape["widths"])})
            model = StyleModel(architecture, description["encoder"])
            model.load_state_dict({name: file.get_tensor(name) for name in list(file.keys())})
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise StyleError(f"{path} does not hold stylecli weights.", remedy) from error
    encoder = Encoder(encoder_file, device, last, kind=architecture.encoder)
    if model.encoder_fingerprint != encoder.fingerprint:
        raise StyleError(
            f"{path} was trained with another encoder than the one given.",
            "Give --encoder the file that it was trained with, or leave the option out.",
        )
    return model.to(device).eval().requires_grad_(False), encoder
