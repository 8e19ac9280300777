"""How CPU kernels are compiled.

Each runs on one thread without the interpreter lock, and callers spread photos or frames over
threads. So numba starts no thread pool that could fight torch's.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compiled on first use and cached on disk. Kernels must see no NaN or infinity."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
    return cast(F, compiler(function))


def inlined(function: F) -> F:
    """A small part of a kernel."""
    return cast(F, numba.njit(inline="always", fastmath=True, error_model="numpy")(function))
