"""Compiles the CUDA kernels for an H100, which needs no GPU, and prints their sizes."""

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from stylecli.depth.cuda import sweep
from stylecli.render.cuda import splat

WHOLE = {"nearest": "*i32", "corners": "*i64", "offsets": "*i32"}


def size(kernel, **constants):
    kinds = {p.name: p.annotation_type or WHOLE.get(p.name, "*fp32") for p in kernel.params}
    source = ASTSource(kernel, kinds | dict.fromkeys(constants, "constexpr"), constants)
    return len(
        triton.compile(source, GPUTarget("cuda", 90, 32), {"enable_fp_fusion": True}).asm["cubin"]
    )


if __name__ == "__main__":
    print(*(size(splat, job=job, channels=4, lanes=4, block=256) for job in range(3)))
    print(size(sweep, last=True, block=128))
