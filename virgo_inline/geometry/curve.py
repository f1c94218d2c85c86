"""A `Tree` of points in three dimensions from one sort along a Hilbert curve.

It takes a third of the time of `build_tree`. Its nodes have no split axis and may overlap, so it is
for searches that go by their boxes alone.
"""

from functools import cache

import numpy as np

from .compiled import kernel, plain
from .threads import in_parts, sort_in_place
from .tree import LEAF, Tree, bounds_of, build_tree, laid_out, periods
from .vectors import Vector

LEVELS = 3  # of the curve that one look-up descends
CROWD = 64 * LEAF  # points in one of the curve's smallest cells, which it leaves unordered
U = np.uint64


def curve_tree(points: np.ndarray, box: np.ndarray) -> Tree:
    """Index finite `(n, 3)` points, which lie in [0, side] where `box` has a side."""
    count, points = len(points), plain(points)
    if not 0 < count < 2**31:
        return build_tree(points, box)
    # One word holds a point's cell and its row, and sorts several times as fast as any index.
    row_bits, words = count.bit_length(), np.empty(count, U)
    corners = np.array(in_parts(lambda at: _corners(points[at]), count))
    low, steps = corners[:, 0].min(0), _steps()
    extent = max((corners[:, 1].max(0) - low).max(), 1e-290)
    in_parts(
        lambda at: _to_words(points[at], at.start, low, extent, steps, row_bits, words[at]), count
    )
    sort_in_place(words)
    cells = words[:: CROWD // 2] >> U(row_bits)
    if (cells[1:] == cells[:-1]).any():
        return build_tree(points, box)
    words &= U(2**row_bits - 1)
    rows, (nodes, leaves) = words.view(np.int64), laid_out(count, 3)
    in_parts(lambda at: _fill(points, words, at.start, at.stop, leaves), count)
    bounds, no_keys = bounds_of(rows, leaves, nodes), np.zeros(len(nodes), U)
    return Tree(rows, leaves, words, bounds, nodes, no_keys, periods(box))


@cache
def _steps() -> np.ndarray:
    """For each orientation of the curve and each cell of a block, 32 times its place plus the next.

    An orientation is the corner at which the curve enters, and how far the axes are rotated.
    """

    def rotated(corner: np.ndarray, by: np.ndarray) -> np.ndarray:
        return (corner << by % 3 | corner >> 3 - by % 3) & 7

    orientation, x, y, z = np.indices((24, *[2**LEVELS] * 3))
    (turn, entry), place = np.divmod(orientation, 8), 0
    for level in reversed(range(LEVELS)):
        corner = (x >> level & 1) << 2 | (y >> level & 1) << 1 | z >> level & 1
        step = np.array([0, 1, 3, 2, 7, 6, 4, 5])[rotated(corner ^ entry, -turn - 1)]
        entry = entry ^ rotated(np.array([0, 0, 0, 3, 3, 6, 6, 5])[step], turn + 1)
        turn, place = (turn + np.array([0, 1, 1, 2, 2, 1, 1, 0])[step] + 1) % 3, 8 * place + step
    return (32 * place + 8 * turn + entry).astype(np.uint16).ravel()


@kernel
def _corners(points: np.ndarray) -> tuple[Vector, Vector]:
    low = high = points[0, 0], points[0, 1], points[0, 2]
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        low = min(low[0], x), min(low[1], y), min(low[2], z)
        high = max(high[0], x), max(high[1], y), max(high[2], z)
    return low, high


@kernel
def _to_words(
    points: np.ndarray,
    first_row: int,
    low: np.ndarray,
    extent: float,
    steps: np.ndarray,
    row_bits: int,
    words: np.ndarray,
) -> None:
    low_x, low_y, low_z, bits = low[0], low[1], low[2], (64 - row_bits) // 3  # for each axis
    blocks = min(-(-bits // LEVELS), 5)
    scale, mask = (2.0 ** (LEVELS * blocks) - 1) / extent, U(2**LEVELS - 1)
    spare = U(3 * max(LEVELS * blocks - bits, 0))
    for row in range(len(points)):
        x = U(np.int64((points[row, 0] - low_x) * scale))
        y = U(np.int64((points[row, 1] - low_y) * scale))
        z = U(np.int64((points[row, 2] - low_z) * scale))
        place = step = U(0)
        for block in range(blocks - 1, -1, -1):
            shift, cell = U(LEVELS * block), step & U(31)
            for along in (x, y, z):
                cell = cell << U(LEVELS) | along >> shift & mask
            step = U(steps[cell])
            place = place << U(3 * LEVELS) | step >> U(5)
        words[row] = place >> spare << U(row_bits) | U(first_row + row)


@kernel
def _fill(points: np.ndarray, rows: np.ndarray, first: int, last: int, leaves: np.ndarray) -> None:
    for slot in range(U(first), U(last)):
        for axis in range(3):
            leaves[slot // U(LEAF), axis, slot % U(LEAF)] = points[rows[slot], axis]
