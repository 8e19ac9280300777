"""Which device a stage works on, and whether Triton's kernels run there. Torch is imported late."""

import ctypes
import sys
from contextlib import suppress
from functools import cache

from stylecli import progress


def device_kind(name: str) -> str:
    """`--device` as cpu, cuda or mps."""
    if name == "cpu" or (name == "auto" and not _has_driver()):
        return "cpu"
    from stylecli.hardware.devices import resolve_device

    return resolve_device(name).type


def _has_driver() -> bool:
    """Without NVIDIA's there is no CUDA GPU, and no need to spend seconds importing torch."""
    with suppress(OSError):
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    return False


@cache
def has_triton(device: str) -> bool:
    """It also needs a C compiler and a recent GPU, so the only sure way to tell is to try it."""
    if device != "cuda":
        return False
    try:
        from stylecli.render.cuda import try_out

        try_out(device)
    except Exception as error:  # its errors have no common base
        progress.log.info(f"Triton cannot run here ({type(error).__name__}); using slower code.")
        return False
    return True
