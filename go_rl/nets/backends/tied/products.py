"""The innermost loop: a small matrix product in int16, whose sums stay in the processor's vector registers.

numba cannot keep them there by itself, so the loop is also spelt out in LLVM's vector operations, for any processor.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen
from numba.extending import lower_builtin, type_callable

_FEATURES = codegen.get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
# The int32 numbers in a register, and the instruction that multiplies two pairs and adds the products, if there is one.
_LANES, _INSTRUCTION = 4, ""
if "+avx512bw" in _FEATURES:
    _LANES, _INSTRUCTION = 16, "llvm.x86.avx512.pmaddw.d.512"
elif "+avx2" in _FEATURES:
    _LANES, _INSTRUCTION = 8, "llvm.x86.avx2.pmadd.wd"

OUTPUTS, POINTS = 6, 2 * _LANES  # Their sums take 12 of the 16 registers that AVX2 has.


def multiply(features: np.ndarray, rows: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Fill int32 [OUTPUTS, POINTS] `sums`. Channels come in pairs, as the instruction takes them.

    Contiguous int16 [K, OUTPUTS, 2] `weights` apply to the int32 [K] `rows` of `features`, as int16 [F, POINTS, 2].
    """
    sums[:] = np.einsum("kpc,koc->op", features.reshape(-1, POINTS, 2)[rows], weights, dtype=np.int32)


@type_callable(multiply)
def _type_of_multiply(context: Any) -> Any:
    return lambda features, rows, weights, sums: numba.void


@lower_builtin(multiply, *[numba.types.Array] * 4)
def _compile_multiply(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
    features, rows, weights, sums = (
        context.make_array(kind)(context, builder, each) for kind, each in zip(signature.args, arguments, strict=True)
    )
    int32, pair = ir.IntType(32), ir.VectorType(ir.IntType(16), 2)
    pairs, summed = ir.VectorType(pair.element, 2 * _LANES), ir.VectorType(int32, _LANES)
    products = summed if _INSTRUCTION else ir.VectorType(int32, 2 * _LANES)

    def load(array: Any, kind: ir.Type, index: ir.Value, times: int = 1, plus: int = 0) -> ir.Value:
        place = builder.add(builder.mul(index, index.type(times)), index.type(plus))
        return builder.load(builder.gep(builder.bitcast(array.data, kind.as_pointer()), [place]), align=2)

    def lanes(values: ir.Value, indices: Sequence[int]) -> ir.Value:
        return builder.shuffle_vector(values, values, ir.VectorType(int32, len(indices))(list(indices)))

    def multiply_pairs(one: ir.Value, other: ir.Value) -> ir.Value:
        if _INSTRUCTION:
            kind = ir.FunctionType(products, [pairs, pairs])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, _INSTRUCTION), [one, other])
        return builder.mul(builder.sext(one, products), builder.sext(other, products))

    totals = {tile: cgutils.alloca_once_value(builder, products(None)) for tile in np.ndindex(OUTPUTS, 2)}
    with cgutils.for_range(builder, rows.nitems) as loop:
        inputs = [load(features, pairs, load(rows, int32, loop.index), 2, half) for half in (0, 1)]
        for (output, half), total in totals.items():
            weight = lanes(load(weights, pair, loop.index, OUTPUTS, output), [0, 1] * _LANES)
            builder.store(builder.add(builder.load(total), multiply_pairs(inputs[half], weight)), total)
    stride = builder.extract_value(sums.strides, 0)
    for (output, half), total in totals.items():
        result = builder.load(total)
        if not _INSTRUCTION:
            result = builder.add(*(lanes(result, range(start, 2 * _LANES, 2)) for start in (0, 1)))
        row = cgutils.pointer_add(builder, sums.data, builder.mul(stride, stride.type(output)), summed.as_pointer())
        builder.store(result, builder.gep(row, [int32(half)]), align=4)
    return context.get_dummy_value()
