"""The strength model's forward pass, which PyTorch traces and numba compiles.

It is written in five operations. Each has its formula on tensors, and then its loops for numba,
since a step's few particles cannot pay for dozens of NumPy or PyTorch calls. Arrays are float32,
with a particle in each column. Sums run in one order, so a particle's answer is its own alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from ..geometry.compiled import kernel
from .blocks import BLOCK, sum_products, sum_squared_differences

Array = Any  # a NumPy array or a PyTorch tensor
F = np.float32

LARGEST_INPUT = 1e6  # a host finder's outliers go far higher
LARGEST_LOG = 50.0  # keeps every exponential finite


class Encoding(NamedTuple):
    """How inputs become features, and the spheres that cover the features which were learnt."""

    signs: Array  # (features, 1 + inputs), as a layer without a bias
    floors: Array  # (features, 1): the size below which each is noise
    centres: Array  # (spheres, features)
    radius: Array  # (1, 1)


class Network(NamedTuple):
    """SV-DKL's posterior. A layer's first column is its bias."""

    first: Array
    second: Array
    third: Array  # gives each Gaussian process's entry in its tables
    tables: Array  # (2 * processes, entries): their means, and then their variances
    mixing: Array  # a layer that gives the five logarithms, and then the variance of ln(Mach)


@register_jitable
def encode(encoding: Encoding, inputs: Array) -> tuple[Array, Array]:
    """The features of `(7, n)` inputs, and whether the model has learnt from such.

    An eighth root spreads values as a logarithm would, for far less.
    """
    features = _eighth_root(_layer(encoding.signs, inputs, 0.0, LARGEST_INPUT), encoding.floors)
    return features, _least_square(encoding.centres, features) <= encoding.radius[0, 0] ** 2


@register_jitable
def regress(network: Network, features: Array) -> Array:
    """`(5, n)`: a shock's probability, Mach number and error, upstream sound speed and density.

    The error is that of ln(Mach): the gas's own scatter, and the Gaussian processes' variance.
    The last two are over the particle's own.
    """
    hidden = _layer(network.second, _layer(network.first, features, 0.0, np.inf), 0.0, np.inf)
    entries = _layer(network.third, hidden, 0.0, network.tables.shape[1] - 1.0)
    mixed = _layer(network.mixing, _look_up(network.tables, entries), -LARGEST_LOG, LARGEST_LOG)
    values = _exp(mixed[:5])
    values[0] = values[0] / (1 + values[0])
    values[2] = (values[2] + mixed[5]) ** 0.5
    return values


@kernel
def apply(encoding: Encoding, network: Network | None, inputs: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with what `regress` gives, or without a network the features; then `is_learnt`."""
    block = np.zeros((len(inputs), BLOCK), F)
    for start in range(0, inputs.shape[1], BLOCK):
        count = min(BLOCK, inputs.shape[1] - start)
        for row in range(len(inputs)):
            for lane in range(count):
                block[row, lane] = inputs[row, np.uint64(start + lane)]
        values, is_learnt = encode(encoding, block)
        if network is not None:
            values = regress(network, values)
        for row in range(len(out)):
            for lane in range(count):
                value = values[row, lane] if row < len(values) else F(is_learnt[lane])
                out[row, np.uint64(start + lane)] = value


def _with_loops(formula: Callable) -> Callable:
    """Have numba compile the decorated loops wherever a kernel calls the formula."""
    options = {"error_model": "numpy"}
    return lambda loops: overload(formula, options, strict=False)(lambda *arguments: loops)


def _layer(matrix: Array, values: Array, low: float, high: float) -> Array:
    return (matrix[:, 1:] @ values + matrix[:, :1]).clip(low, high)


@_with_loops(_layer)
def _layer_loops(matrix: Array, values: Array, low: float, high: float) -> Array:
    sums = np.empty((len(matrix), BLOCK), F)
    for row in range(len(matrix)):
        sum_products(sums, row, matrix, values, (matrix[row, 0], F(low), F(high)))
    return sums


def _eighth_root(values: Array, floors: Array) -> Array:
    return (values + floors).sqrt().sqrt().sqrt()


@_with_loops(_eighth_root)
def _eighth_root_loops(values: Array, floors: Array) -> Array:
    for row in range(len(values)):
        floor = floors[row, 0]
        for lane in range(BLOCK):
            values[row, lane] = np.sqrt(np.sqrt(np.sqrt(values[row, lane] + floor)))
    return values


def _least_square(centres: Array, values: Array) -> Array:
    return (centres[:, :, None] - values).square().sum(1).amin(0)


@_with_loops(_least_square)
def _least_square_loops(centres: Array, values: Array) -> Array:
    least, squared = np.full(BLOCK, np.inf, F), np.empty((len(centres), BLOCK), F)
    for centre in range(len(centres)):
        sum_squared_differences(squared, centre, centres, values, (F(0), F(0), F(np.inf)))
        for lane in range(BLOCK):
            least[lane] = min(least[lane], squared[centre, lane])
    return least


def _look_up(tables: Array, entries: Array) -> Array:
    return tables.gather(1, entries.long().repeat(2, 1))


@_with_loops(_look_up)
def _look_up_loops(tables: Array, entries: Array) -> Array:
    found = np.empty((len(tables), BLOCK), F)
    for row in range(len(tables)):
        process = np.uint64(row % len(entries))
        for lane in range(BLOCK):
            found[row, lane] = tables[row, np.uint32(entries[process, lane])]
    return found


def _exp(values: Array) -> Array:
    return values.exp()


@_with_loops(_exp)
def _exp_loops(values: Array) -> Array:
    """By a series for a 256th of the value, and squaring: the library takes one at a time."""
    for row in range(len(values)):
        for lane in range(BLOCK):
            small, power = values[row, lane] / 256.0, 1.0
            for order in range(7, 0, -1):  # exact to single precision, up to LARGEST_LOG
                power = 1 + power * small * (1 / order)
            for _ in range(8):
                power *= power
            values[row, lane] = power
    return values
