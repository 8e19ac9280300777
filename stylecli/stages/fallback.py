"""Going on when the GPU's memory runs out."""

import sys
from collections.abc import Callable
from dataclasses import replace

from stylecli import progress
from stylecli.options import Compute


def on_any_device[T](work: Callable[[Compute], T], compute: Compute) -> T:
    """The plain splatter first tries smaller pieces. If the work does not fit, the CPU is next.

    Depth, brushwork and fields go on from their last checkpoint.
    """
    try:
        return work(compute)
    except RuntimeError as error:
        torch = sys.modules.get("torch")
        if not (torch and isinstance(error, torch.OutOfMemoryError)) or compute.device == "cpu":
            raise
    progress.log.warning("The GPU ran out of memory; going on with the CPU.")
    return work(replace(compute, device="cpu"))
