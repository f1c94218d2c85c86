"""A whole leaf of a `Tree` tested at once, as one vector with a lane for each slot.

This is in LLVM's own terms, which every processor has. From a
loop, LLVM does not see that the comparisons already are the bits of the answer.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

from .compiled import inlined
from .tree import LEAF, MARGIN, Period

LANES, INDEX = ir.VectorType(ir.DoubleType(), LEAF), ir.IntType(32)


@inlined
def slots_near(
    leaves: np.ndarray,
    leaf: int,
    low: np.ndarray,
    high: np.ndarray | None,
    period: Period,
    limit: float,
    may_wrap: bool,
) -> int:
    """A bit for each slot of a leaf whose squared distance from a box is within the limit.

    `low` and `high` are the box's corners. For a point, `high` is None. Where no way
    `may_wrap` around a periodic face, as `is_near_face` tells, half of the instructions are spared.
    """
    if may_wrap:
        return _slots_near(leaves, leaf, low, high, period, limit, True)
    return _slots_near(leaves, leaf, low, high, period, limit, False)


@inlined
def is_near_face(low: Any, high: Any, period: Period, reach: float) -> bool:
    """Whether anything beyond a periodic face can be within reach of a box, given its corners."""
    clearance = np.inf
    for axis in range(len(period)):
        if period[axis] < np.inf:
            clearance = min(clearance, min(low[axis], period[axis] - high[axis]))
    return clearance <= MARGIN * reach


@inlined
def slots_within(squared: np.ndarray, limit: float) -> int:
    """A bit for each of a leaf's squared distances that is within the limit."""
    return _slots_within(squared, limit)


@inlined
def slot_count(bits: int) -> int:
    """How many of the bits are set. The compiler makes one instruction of this."""
    count = 0
    while bits:
        count, bits = count + 1, bits & (bits - 1)
    return count


def everywhere(builder: Any, value: Any, lanes: int = LEAF) -> Any:
    """For an intrinsic, a vector with one value in all of its lanes."""
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INDEX, lanes)(None))


def _load(builder: Any, pointer: Any) -> Any:
    return builder.load(builder.bitcast(pointer, LANES.as_pointer()), align=8)


def _bits_within(builder: Any, squared: Any, limit: Any) -> Any:
    is_near = builder.fcmp_ordered("<=", squared, everywhere(builder, limit))
    return builder.zext(builder.bitcast(is_near, ir.IntType(LEAF)), ir.IntType(64))


@intrinsic
def _slots_within(typing: Any, squared: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(squared)(context, builder, values[0]).data
        return _bits_within(builder, _load(builder, data), values[1])

    return types.int64(squared, types.float64), generate


@intrinsic(prefer_literal=True)
def _slots_near(
    typing: Any, leaves: Any, leaf: Any, low: Any, high: Any, period: Any, limit: Any, wraps: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def corner(argument: int, axis: int) -> Any:
            read = types.float64(signature.args[argument], types.intp)
            item = context.get_function(operator.getitem, read)
            return everywhere(
                builder, item(builder, (values[argument], context.get_constant(types.intp, axis)))
            )

        def lower(one: Any, two: Any) -> Any:
            return builder.select(builder.fcmp_ordered("<", one, two), one, two)

        def higher(one: Any, two: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", one, two), one, two)

        data = context.make_array(leaves)(context, builder, values[0]).data
        first, total = builder.mul(values[1], values[1].type(len(period))), None
        for axis in range(len(period)):
            place = builder.mul(builder.add(first, first.type(axis)), first.type(LEAF))
            along = _load(builder, builder.gep(data, [place]))
            below = builder.fsub(corner(2, axis), along)
            above = (
                builder.fneg(below) if high == types.none else builder.fsub(along, corner(3, axis))
            )
            # As `interval_gap`, in an order that keeps an unused slot's NaN.
            gap = higher(below, above)
            if wraps.literal_value:
                side = everywhere(builder, builder.extract_value(values[4], axis))
                gap = lower(gap, builder.fadd(side, lower(below, above)))
            elif high == types.none:
                gap = below  # its sign goes with the square
            gap = gap if high == types.none else higher(LANES(None), gap)
            squared = builder.fmul(gap, gap)
            total = squared if total is None else builder.fadd(total, squared)
        return _bits_within(builder, total, values[5])

    return types.int64(leaves, types.int64, low, high, period, types.float64, wraps), generate
