"""Three-vectors in a periodic box: on arrays, and as tuples inside kernels."""

from typing import Any

import numpy as np

from .compiled import inlined
from .tree import Period

Vector = tuple[float, float, float]


def dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Dot products along the last axis, summed in one fixed order."""
    products = first * second
    return products[..., 0] + products[..., 1] + products[..., 2]


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    """The vectors at unit length; zero ones stay zero."""
    return vectors / np.maximum(np.sqrt(dots(vectors, vectors)), 1e-30)[..., None]


def shortest(offsets: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The shortest periodic image of each offset."""
    return offsets - box * np.rint(offsets / np.where(box > 0, box, np.inf))


def wrapped(position: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The positions, moved into the box."""
    return position - box * np.floor(position / np.where(box > 0, box, np.inf))


@inlined
def row_of(vectors: np.ndarray, row: Any) -> Vector:
    return float(vectors[row, 0]), float(vectors[row, 1]), float(vectors[row, 2])


@inlined
def dot(first: Vector, second: Vector) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@inlined
def plus(first: Vector, second: Vector) -> Vector:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]


@inlined
def times(vector: Vector, factor: float) -> Vector:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


@inlined
def unit_vector(vector: Vector) -> Vector:
    return times(vector, 1 / max(np.sqrt(dot(vector, vector)), 1e-30))


@inlined
def offset(start: Vector, end: Vector, period: Period) -> Vector:
    """The shortest way between two points in the box."""
    return (
        _shortest(end[0] - start[0], period[0]),
        _shortest(end[1] - start[1], period[1]),
        _shortest(end[2] - start[2], period[2]),
    )


@inlined
def _shortest(gap: float, side: float) -> float:
    return gap - side if gap > side / 2 else gap + side if gap < -side / 2 else gap
