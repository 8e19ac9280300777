"""VGG, the fixed encoder behind the points' features, the losses and LPIPS."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError, safe_open
from torch import Tensor

from stylecli import progress
from stylecli.errors import StyleError
from stylecli.hardware.devices import fast_dtype
from stylecli.style.architecture import Vgg
from stylecli.style.winograd import Winograd

HUB_FILE = "model.safetensors"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
_DEPTHS = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}


def tensor_names(kind: Vgg, last: str) -> dict[str, tuple[str, str]]:
    """What torchvision calls the weight and the bias of each layer, up to `last`."""
    names, at = {}, 0
    for block, depth in enumerate(_DEPTHS[kind], 1):
        for layer in range(1, depth + 1):
            names[f"relu{block}_{layer}"] = (f"features.{at}.weight", f"features.{at}.bias")
            at += 2 + (layer == depth)  # its activation, and a block's pooling
    return {layer: pair for layer, pair in names.items() if layer <= last}


def _hub_model(kind: Vgg) -> str:
    return f"timm/{kind}.tv_in1k"


def _title(kind: Vgg) -> str:
    return f"VGG-{kind[3:]}"


def _remedy(kind: Vgg) -> str:
    return (
        f"Download {HUB_FILE} from https://huggingface.co/{_hub_model(kind)} "
        "and name it with --encoder or STYLECLI_ENCODER."
    )


def locate_encoder(file: Path | None, kind: Vgg = "vgg16") -> Path:
    """The user's file, or the cached download, fetched first if need be."""
    if file is not None:
        return file
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(_hub_model(kind), HUB_FILE)
    if isinstance(cached, str):
        return Path(cached)
    progress.log.info(f"Downloading the {_title(kind)} encoder (over 500 MB, once).")
    try:
        return Path(hub.hf_hub_download(_hub_model(kind), HUB_FILE))
    except Exception as error:  # the hub passes on the errors of whichever HTTP client it uses
        raise StyleError(
            f"The {_title(kind)} encoder could not be downloaded ({type(error).__name__}).",
            f"Connect to the internet and run this again. Or, on another computer: {_remedy(kind)}",
        ) from error


class Encoder:
    """VGG's convolutions up to `last`. `exact` keeps float32 where bfloat16 would be faster."""

    def __init__(
        self,
        file: Path | None,
        device: torch.device,
        last: str = "relu4_1",
        exact: bool = False,
        kind: Vgg = "vgg16",
    ) -> None:
        path = locate_encoder(file, kind)
        self.device, self.kind = device, kind
        self.dtype = torch.float32 if exact else fast_dtype(device)
        try:
            with safe_open(path, "pt") as tensors:
                stored = {
                    layer: [tensors.get_tensor(name) for name in names]
                    for layer, names in tensor_names(kind, last).items()
                }
        except (OSError, SafetensorError) as error:
            raise StyleError(
                f"{path} is not a {_title(kind)} encoder ({error}).", _remedy(kind)
            ) from error
        # In half precision, so that a copy saved at half the size is the same encoder.
        first = stored["relu1_1"][0].half().numpy()
        self.fingerprint = hashlib.sha256(first.tobytes()).hexdigest()[:16]
        self._layers = {
            name: (
                weight.to(device, self.dtype, memory_format=torch.channels_last),
                bias.to(device, self.dtype),
            )
            for name, (weight, bias) in stored.items()
        }
        # Where a CPU has bfloat16, its plain convolutions are faster still.
        slow = device.type == "cpu" and self.dtype == torch.float32
        self._quick = {k: Winograd(*v) for k, v in list(self._layers.items())[1:] if slow}
        self._mean = torch.tensor(IMAGENET_MEAN, device=device).view(3, 1, 1)
        self._deviation = torch.tensor(IMAGENET_DEVIATION, device=device).view(3, 1, 1)

    def __call__(self, pictures: Tensor, layers: Sequence[str]) -> dict[str, Tensor]:
        """Activations of (B, 3, H, W) pictures in [0, 1], in this encoder's precision.

        A layer such as conv3_2 is relu3_2 before its ReLU.
        """
        x = (pictures - self._mean) / self._deviation
        x = x.to(self.dtype, memory_format=torch.channels_last)
        found: dict[str, Tensor] = {}
        for name, (weight, bias) in self._layers.items():
            if name.endswith("_1") and name != "relu1_1":
                x = F.max_pool2d(x, 2)
            if (before := "conv" + name[4:]) in layers:
                found[before] = F.conv2d(x, weight, bias, padding=1)
                x = found[before].relu()
            elif name in self._quick:
                x = self._quick[name](x)
            else:
                x = F.conv2d(x, weight, bias, padding=1).relu_()
            if name in layers:
                found[name] = x
            if len(found) == len(layers):
                break
        return found
