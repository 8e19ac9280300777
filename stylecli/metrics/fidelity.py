"""How near a rendering is to a photo. Pictures are (1, 3, H, W) in [0, 1]."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def psnr(first: Tensor, second: Tensor) -> float:
    return -10 * math.log10(max(F.mse_loss(first, second).item(), 1e-10))


def ssim(first: Tensor, second: Tensor) -> float:
    """Wang et al. 2004: an 11×11 Gaussian window of deviation 1.5, on each channel."""
    taps = torch.softmax(-(torch.arange(-5.0, 6, device=first.device) ** 2) / (2 * 1.5**2), dim=0)

    def local(values: Tensor) -> Tensor:
        across = F.conv2d(values, taps.expand(3, 1, 1, 11), groups=3)
        return F.conv2d(across, taps[:, None].expand(3, 1, 11, 1), groups=3)

    a, b = local(first), local(second)
    spread = local(first**2 + second**2) - a**2 - b**2
    shared = local(first * second) - a * b
    brightness = (2 * a * b + 0.01**2) / (a**2 + b**2 + 0.01**2)
    return (brightness * (2 * shared + 0.03**2) / (spread + 0.03**2)).mean().item()
