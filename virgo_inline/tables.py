"""Small helpers for structured arrays, and for sums that do not depend on order."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

QUANTUM = 2.0**-20


def table(**columns: np.ndarray) -> np.ndarray:
    """A structured array of equally long columns, which may be vectors."""
    layout = [(name, values.dtype, values.shape[1:]) for name, values in columns.items()]
    rows = np.zeros(len(next(iter(columns.values()))), np.dtype(layout, align=True))
    for name, values in columns.items():
        rows[name] = values
    return rows


def record_table(layout: np.dtype, **columns: np.ndarray) -> np.ndarray:
    """A table of a declared layout, from all of its columns."""
    rows = np.empty(len(next(iter(columns.values()))), layout)
    for name in layout.names or ():
        rows[name] = columns[name]
    return rows


def extended(rows: np.ndarray, **columns: np.ndarray) -> np.ndarray:
    """A table with more columns, or with other values in some."""
    return table(**({name: rows[name] for name in rows.dtype.names or ()} | columns))


def joined_rows(parts: Sequence[np.ndarray]) -> np.ndarray:
    """All rows of some arrays, without a copy if there is one array only."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def copied(rows: np.ndarray) -> np.ndarray:
    """A copy of a table, byte by byte. NumPy's own goes by fields, and takes nine times as long."""
    return rows.view(f"V{rows.itemsize}").copy().view(rows.dtype)


def columns_of(rows: np.ndarray, names: Iterable[str]) -> np.ndarray:
    """A table with only some of the columns."""
    return table(**{name: rows[name] for name in names})


def conformed(
    rows: np.ndarray, layout: np.dtype, former: Mapping[str, str] | None = None
) -> np.ndarray:
    """A table with just the columns of a layout, which `rows` may have under `former` names.

    Those that it lacks are NaN, or else zero.
    """
    if rows.dtype == layout:
        return rows
    given = rows.dtype.names or ()
    result = np.zeros(len(rows), layout)
    for name in layout.names or ():
        if (source := name if name in given else (former or {}).get(name)) in given:
            result[name] = rows[source]
        elif layout[name].base.kind == "f":
            result[name] = np.nan
    return result


def combined(
    rows: np.ndarray, keys: Sequence[str], highest: Sequence[str], lowest: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """A row for each distinct value of the key columns, in order, and each row's place in those.

    Other columns are summed, unless their highest or their lowest value is asked for.
    """
    place, count = _group_places(rows[name] for name in keys)
    example = np.empty(count, np.int64)
    example[place] = np.arange(len(rows))
    result = rows[example]
    for name in set(rows.dtype.names or ()) - set(keys):
        operation = np.maximum if name in highest else np.minimum if name in lowest else np.add
        column = np.zeros_like(result[name]) if operation is np.add else result[name].copy()
        operation.at(column, place, np.ascontiguousarray(rows[name]))
        result[name] = column
    return result, place


def on_grid(values: np.ndarray) -> np.ndarray:
    """Values of order 1 as `exact_sums` rounds them."""
    return np.rint(values / QUANTUM) * QUANTUM


def exact_sums(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Sum `(n,)` or `(n, m)` values of order 1 within each of `count` groups.

    Values are first rounded to multiples of 2^-20. Sums below 2^33 are then exact, and so the
    same in any order, and for any way of splitting them over ranks.
    """
    if values.ndim == 2:
        return np.stack([exact_sums(groups, column, count) for column in values.T], axis=1)
    return np.bincount(groups, np.rint(values / QUANTUM), count) * QUANTUM


def sum_rows_by_key(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`exact_sums` for each distinct row of `(n, k)` whole-number keys, as `key` and `sums`."""
    groups, count = _group_places(keys.T)
    example = np.empty(count, np.int64)
    example[groups] = np.arange(len(keys))
    return table(key=keys[example], sums=exact_sums(groups, values, count))


def _group_places(columns: Iterable[np.ndarray]) -> tuple[np.ndarray, int]:
    """Each row's place among the distinct rows of some whole-number columns, and their count."""
    groups, count = np.zeros(0, np.int64), 0
    for column in columns:
        distinct, digits = distinct_of(column)
        if count:
            distinct, digits = distinct_of(groups * len(distinct) + digits)
        groups, count = digits, len(distinct)
    return groups, count


def distinct_of(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and each one's place among them. A narrow range needs no sort."""
    is_whole = len(values) and values.dtype.kind in "iu"
    if not is_whole or (span := int(values.max()) - int(low := values.min())) >= len(values):
        return np.unique(values, return_inverse=True)
    above, is_met = (values - low).astype(np.intp, copy=False), np.zeros(span + 1, bool)
    is_met[above] = True
    return np.flatnonzero(is_met).astype(values.dtype) + low, (np.cumsum(is_met) - 1).take(above)
