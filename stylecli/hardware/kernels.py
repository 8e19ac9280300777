"""How CPU kernels are compiled.

Each runs on one thread without the interpreter lock, and callers spread photos or frames over
threads. So numba starts no thread pool that could fight torch's.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

from stylecli.files import digest, file_digest

# Kernels keep to single precision, which doubles what a vector instruction does.
f32: Any = np.float32
i32: Any = np.int32
u64: Any = np.uint64  # an index that cannot be negative needs no check, and lets a loop vectorise

# numba renews a cached kernel only when its own file changes, but kernels also compile in
# constants and parts from these files.
_SHARED = (
    "demo/surfaces.py",
    "depth/maps.py",
    "depth/matching.py",
    "hardware/kernels.py",
    "hardware/simd.py",
    "render/rules.py",
    "render/tents.py",
)
_EDITION = digest([file_digest(Path(__file__).parents[1] / name) for name in _SHARED])[:8]
_compiler = partial(numba.njit, fastmath=True, error_model="numpy")


def kernel[F: Callable[..., Any]](function: F, allocates: bool = True) -> F:
    """Compiled on first use and cached on disk. Kernels must see no NaN or infinity.

    One that another calls is inlined. Otherwise a fresh caller and a cached one run differently
    optimised copies of it, and a first run rounds unlike the later ones.
    """
    function.__qualname__ += f"_{_EDITION}"  # names the cache's files
    return cast(F, _compiler(cache=True, nogil=True, forceinline=True, _nrt=allocates)(function))


def lean_kernel[F: Callable[..., Any]](function: F) -> F:
    """One that makes no array. It counts no references, which can be half of an inner loop."""
    return kernel(function, allocates=False)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A small part of a kernel."""
    return cast(F, _compiler(inline="always")(function))
