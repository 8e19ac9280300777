"""Four floats added with one instruction, which numba does not find by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from stylecli.render.rules import LANES


def _add_lanes(_: Any, target: Any, at: Any, weight: Any, source: Any, start: Any) -> Any:
    """target.flat[at:at+4] += weight · source.flat[start:start+4], on contiguous float32."""
    if not all(array.dtype == types.float32 and array.layout == "C" for array in (target, source)):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)

        def address(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, values[array]).data
            return builder.bitcast(builder.gep(data, [values[array + 1]]), vector.as_pointer())

        weights = ir.Constant(vector, None)
        for lane in range(LANES):
            weights = builder.insert_element(weights, values[2], ir.IntType(32)(lane))
        added = builder.fmul(builder.load(address(3), align=4), weights, flags=["fast"])
        total = builder.fadd(builder.load(address(0), align=4), added, flags=["fast"])
        builder.store(total, address(0), align=4)

    return types.void(target, types.intp, types.float32, source, types.intp), generate


add_lanes: Any = intrinsic(_add_lanes)
