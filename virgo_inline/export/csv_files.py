"""Tables as CSV. They hold numbers and this package's own words, which need no quoting."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

CHUNK = 2**14  # rows turned into text at a time


def write_csv(path: Path, rows: np.ndarray) -> None:
    """Write a table. A vector takes three columns, true is 1, and NaN is left empty."""
    columns: dict[str, np.ndarray] = {}
    for name in rows.dtype.names or ():
        if rows[name].ndim == 2:
            columns |= {f"{name}_{axis}": rows[name][:, place] for place, axis in enumerate("xyz")}
        else:
            columns[name] = rows[name]
    with path.open("w", newline="") as file:
        file.write(",".join(columns) + "\n")
        for lines in as_lines(list(columns.values()), ","):
            file.write("".join(lines).replace(",nan", ","))


def as_lines(columns: Sequence[np.ndarray], separator: str) -> Iterator[list[str]]:
    """The rows as text, some at a time."""
    layout = (
        separator.join({"f": "%.10g", "b": "%d"}.get(each.dtype.kind, "%s") for each in columns)
        + "\n"
    )
    for start in range(0, len(columns[0]), CHUNK):
        cells = (values[start : start + CHUNK].tolist() for values in columns)
        yield list(map(layout.__mod__, zip(*cells, strict=True)))
