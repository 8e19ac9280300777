"""Weights files: half-precision safetensors that record the architecture and the encoder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from stylecli.errors import StyleError
from stylecli.files import whole_file
from stylecli.style.architecture import Architecture
from stylecli.style.encoder import Encoder
from stylecli.style.model import StyleModel

WEIGHTS_FORMAT = 1
DAMAGE = (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError)


def write_tensors(tensors: dict[str, Tensor], description: dict[str, Any], path: Path) -> None:
    contiguous = {name: value.contiguous() for name, value in tensors.items()}
    with whole_file(path) as partial:
        try:
            save_file(contiguous, partial, {"stylecli": json.dumps(description)})
        except SafetensorError as error:  # its word for a full disk
            raise OSError(f"{path} cannot be written ({error})") from error


def read_tensors(path: Path, newest_format: int) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Raises one of DAMAGE if `write_tensors` did not write it."""
    with safe_open(path, "pt") as file:
        description = json.loads((file.metadata() or {})["stylecli"])
        if description["format"] > newest_format:
            raise StyleError(f"{path} is from a newer stylecli.", "Upgrade stylecli.")
        return description, {name: file.get_tensor(name) for name in list(file.keys())}


def save_weights(network: nn.Module, description: dict[str, Any], path: Path) -> None:
    tensors = {name: value.half() for name, value in network.state_dict().items()}
    write_tensors(tensors, {"format": WEIGHTS_FORMAT} | description, path)


@contextmanager
def reading(path: Path, remedy: str) -> Iterator[tuple[dict[str, Any], dict[str, Tensor]]]:
    """A file's description and tensors. If the block finds that they do not fit, it is refused."""
    try:
        yield read_tensors(path, WEIGHTS_FORMAT)
    except DAMAGE as error:
        raise StyleError(f"{path} does not hold stylecli weights of that kind.", remedy) from error


def check_encoder(path: Path, fingerprint: str, encoder: Encoder, remedy: str) -> None:
    if fingerprint != encoder.fingerprint:
        raise StyleError(f"{path} was trained with another encoder than the one given.", remedy)


def save_model(model: StyleModel, path: Path) -> None:
    description = {"architecture": asdict(model.architecture), "encoder": model.encoder_fingerprint}
    save_weights(model, description, path)


def load_model(
    path: Path, encoder_file: Path | None, device: torch.device, last: str = "relu4_1"
) -> tuple[StyleModel, Encoder]:
    """The model, and the encoder that it was trained with."""
    remedy = "Name a weights file that `stylecli train` wrote, or leave --weights out."
    with reading(path, remedy) as (description, tensors):
        shape = description["architecture"]
        architecture = Architecture(**shape | {"widths": tuple(shape["widths"])})
        model = StyleModel(architecture, description["encoder"])
        model.load_state_dict(tensors)
    encoder = Encoder(encoder_file, device, last, kind=architecture.encoder)
    remedy = "Give --encoder the file that it was trained with, or leave the option out."
    check_encoder(path, model.encoder_fingerprint, encoder, remedy)
    return model.to(device).eval().requires_grad_(False), encoder
