"""The whole state of a training run in one safetensors file. Nothing is pickled."""

from pathlib import Path

from torch import Tensor, nn
from torch.optim import Optimizer

from stylecli.errors import StyleError
from stylecli.style.weights import DAMAGE, read_tensors, write_tensors

CHECKPOINT_FORMAT = 1


def save_checkpoint(
    path: Path,
    model: nn.Module,
    optimisers: list[Optimizer],
    step: int,
    recipe: str,
    extra: dict[str, Tensor] | None = None,
) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    tensors |= extra or {}
    for number, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{name}": value for name, value in state.items()}
    description = {"format": CHECKPOINT_FORMAT, "step": step, "recipe": recipe}
    write_tensors(tensors, description, path)


def load_checkpoint(
    path: Path,
    model: nn.Module,
    optimisers: list[Optimizer],
    recipe: str,
    extra: dict[str, Tensor] | None = None,
) -> int:
    """Restore the state, `extra` in place, and return the number of steps done."""
    remedy = "Give --out a new folder to start again."
    try:
        description, tensors = read_tensors(path, CHECKPOINT_FORMAT)
    except DAMAGE as error:
        raise StyleError(f"The checkpoint {path} is damaged.", remedy) from error
    if description["recipe"] != recipe:
        raise StyleError(
            f"{path} belongs to a run with other pictures, preset, seed or encoder.",
            f"Repeat that run's options to resume it. {remedy}",
        )
    model.load_state_dict(_under(tensors, "model/"))
    for name, value in (extra or {}).items():
        value.copy_(tensors[name])
    for number, optimiser in enumerate(optimisers):
        state: dict[int, dict[str, Tensor]] = {}
        for key, value in _under(tensors, f"{number}/").items():
            parameter, name = key.split("/")
            state.setdefault(int(parameter), {})[name] = value
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(description["step"])


def _under(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): value for k, value in tensors.items() if k.startswith(prefix)}
