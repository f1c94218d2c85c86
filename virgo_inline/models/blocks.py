"""Sums over the rows of a block of particles, which stay in vector registers until they are whole.

LLVM would keep them in memory, and take twice as long. So the loop is written in its own
language, which it fits to any processor. All particles go through the same instructions.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..geometry.lanes import everywhere

BLOCK = 64  # particles at a time; a constant, so that each loop is a few vector instructions
ROW = ir.VectorType(ir.FloatType(), BLOCK)
FUSED = ("contract",)  # lets a product and a sum be one instruction


def _summing(term: Callable[[Any, Any, Any], Any]) -> Any:
    """For kernels, `fill(sums, row, matrix, values, (start, low, high))`, all in float32.

    `sums[row]` becomes `start` plus a term for each row of the `(n, BLOCK)` values, clipped.
    The terms' factors are the last n of `matrix[row]`.
    """

    @intrinsic
    def fill(typing: Any, sums: Any, row: Any, matrix: Any, values: Any, limits: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            target, factors, source = (
                context.make_array(signature.args[at])(context, builder, given[at])
                for at in (0, 2, 3)
            )
            start, low, high = (
                everywhere(builder, each, BLOCK) for each in cgutils.unpack_tuple(builder, given[4])
            )
            count = builder.extract_value(source.shape, 0)
            first = builder.sub(builder.extract_value(factors.shape, 1), count)
            total = cgutils.alloca_once_value(builder, start)
            with cgutils.for_range(builder, count) as loop:
                place = [given[1], builder.add(first, loop.index)]
                factor = cgutils.get_item_pointer(context, builder, matrix, factors, place)
                factor = everywhere(builder, builder.load(factor), BLOCK)
                more = term(
                    builder, factor, builder.load(_row(builder, source, loop.index), align=4)
                )
                builder.store(builder.fadd(builder.load(total), more, flags=FUSED), total)
            result = builder.load(total)
            for order, limit in ((">", low), ("<", high)):
                result = builder.select(builder.fcmp_ordered(order, result, limit), result, limit)
            builder.store(result, _row(builder, target, given[1]), align=4)

        block, three = types.float32[:, ::1], types.UniTuple(types.float32, 3)
        return types.none(block, types.int64, matrix, block, three), generate

    return fill


def _row(builder: Any, block: Any, number: Any) -> Any:
    return builder.gep(builder.bitcast(block.data, ROW.as_pointer()), [number])


def _product(builder: Any, factors: Any, values: Any) -> Any:
    return builder.fmul(factors, values, flags=FUSED)


def _squared_difference(builder: Any, factors: Any, values: Any) -> Any:
    difference = builder.fsub(values, factors)
    return _product(builder, difference, difference)


sum_products, sum_squared_differences = _summing(_product), _summing(_squared_difference)
