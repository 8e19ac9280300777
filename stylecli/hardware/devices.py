"""Where tensors live, and at what precision convolutions run there."""

import os
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from torch import Tensor

from stylecli import progress
from stylecli.errors import StyleError
from stylecli.hardware.parallel import in_order
from stylecli.hardware.team import Team

_MOST_VIEWS = 4  # at once: each takes about 300 MB
_LAUNCH = threading.Lock()


def resolve_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and not getattr(torch, name).is_available():
        raise StyleError(
            f"PyTorch finds no {name} device on this computer.",
            "Use --device cpu, or install a build of PyTorch for your GPU.",
        )
    if name == "cuda" and Team.launched().count > 1:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
        return torch.device(name, torch.cuda.current_device())
    return torch.device(name)


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


@contextmanager
def launching(tensor: Tensor) -> Iterator[None]:
    """Around a Triton launch. Threads start on the first GPU, and must not compile at once."""
    with _LAUNCH, torch.cuda.device_of(tensor):
        yield


@cache
def lone_workers(count: int) -> ThreadPoolExecutor:
    """Threads in each of which torch uses no others."""
    pool, all_started = ThreadPoolExecutor(count), threading.Barrier(count)

    def start(_: int) -> None:
        torch.get_num_threads()  # the first call in a thread would undo the next
        torch.set_num_threads(1)
        all_started.wait()

    list(pool.map(start, range(count)))
    torch.set_num_threads(count)  # for threads that others start later
    return pool


def side_by_side[T, R](work: Callable[[T], R], items: Collection[T], title: str) -> Iterator[R]:
    """`map` for views that take both splats and a network.

    On a few cores, a view a core keeps all busy. On more, torch's own threads do better.
    """
    count = torch.get_num_threads()
    if 1 < count <= _MOST_VIEWS:
        return in_order(lone_workers(count), count, work, items, title)
    return map(work, progress.track(items, title))


def to_batch(picture: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """(H, W, C), float or 8-bit, as a float (1, C, H, W) batch; 8-bit is scaled to [0, 1]."""
    copied = torch.tensor(picture, device=device) if isinstance(picture, np.ndarray) else picture
    batch = copied.contiguous().permute(2, 0, 1)[None]
    return batch / 255 if batch.dtype == torch.uint8 else batch


def from_batch(batch: Tensor) -> np.ndarray:
    """The first picture of a batch as float32 (H, W, C)."""
    return batch[0].detach().permute(1, 2, 0).float().contiguous().cpu().numpy()
