"""VGG-16, the fixed encoder behind the points' features, the losses and LPIPS."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError, safe_open
from torch import Tensor

from stylecli import progress
from stylecli.devices import fast_dtype
from stylecli.errors import StyleError

HUB_MODEL = "timm/vgg16.tv_in1k"
HUB_FILE = "model.safetensors"
# Each layer's position in torchvision's `features`, by which the file names its tensors.
POSITIONS = {
    "relu1_1": 0, "relu1_2": 2,
    "relu2_1": 5, "relu2_2": 7,
    "relu3_1": 10, "relu3_2": 12, "relu3_3": 14,
    "relu4_1": 17, "relu4_2": 19, "relu4_3": 21,
    "relu5_1": 24, "relu5_2": 26, "relu5_3": 28,
}  # fmt: skip
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
_REMEDY = (
    f"Download {HUB_FILE} from https://huggingface.co/{HUB_MODEL} "
    "and name it with --encoder or STYLECLI_ENCODER."
)


def locate_encoder(file: Path | None) -> Path:
    """The user's file, or the cached download, fetched first if need be."""
    if file is not None:
        return file
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(HUB_MODEL, HUB_FILE)
    if isinstance(cached, str):
        return Path(cached)
    progress.log.info("Downloading the VGG-16 encoder (528 MB, once).")
    try:
        return Path(hub.hf_hub_download(HUB_MODEL, HUB_FILE))
    except Exception as error:  # the hub passes on the errors of whichever HTTP client it uses
        raise StyleError(
            f"The VGG-16 encoder could not be downloaded ({type(error).__name__}).",
            f"Connect to the internet and run this again. Or, on another computer: {_REMEDY}",
        ) from error


class Encoder:
    """VGG-16's convolutions up to `last`. `exact` keeps float32 where bfloat16 would be faster."""

    def __init__(
        self, file: Path | None, device: torch.device, last: str = "relu4_1", exact: bool = False
    ) -> None:
        path = locate_encoder(file)
        self.device = device
        self.dtype = torch.float32 if exact else fast_dtype(device)
        try:
            with safe_open(path, "pt") as tensors:
                stored = {
                    name: [tensors.get_tensor(f"features.{at}.{p}") for p in ("weight", "bias")]
                    for name, at in POSITIONS.items()
                    if at <= POSITIONS[last]
                }
        except (OSError, SafetensorError) as error:
            raise StyleError(f"{path} is not a VGG-16 encoder ({error}).", _REMEDY) from error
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
        self._mean = torch.tensor(IMAGENET_MEAN, device=device).view(3, 1, 1)
        self._deviation = torch.tensor(IMAGENET_DEVIATION, device=device).view(3, 1, 1)

    def __call__(self, pictures: Tensor, layers: Sequence[str]) -> dict[str, Tensor]:
        """Activations of (B, 3, H, W) pictures in [0, 1], in this encoder's precision."""
        x = (pictures - self._mean) / self._deviation
        x = x.to(self.dtype, memory_format=torch.channels_last)
        found: dict[str, Tensor] = {}
        for name, (weight, bias) in self._layers.items():
            if name.endswith("_1") and name != "relu1_1":
                x = F.max_pool2d(x, 2)
            x = F.conv2d(x, weight, bias, padding=1).relu_()
            if name in layers:
                found[name] = x
                if len(found) == len(layers):
                    break
        return found
