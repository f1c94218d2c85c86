"""Tables as CSV. They hold numbers and this package's own words, which need no quoting."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from .text_lines import as_lines


def write_csv(path: Path, rows: np.ndarray) -> None:
    """Write a table. A vector takes three columns, true is 1, and NaN is left empty."""
    path.write_bytes(b"")
    append_csv(path, rows)


def append_csv(path: Path, rows: np.ndarray | Mapping[str, np.ndarray]) -> None:
    """Add a table, or its columns, to a file. One that is new or empty gets their names first."""
    columns: dict[str, np.ndarray] = {}
    for name in rows.dtype.names or () if isinstance(rows, np.ndarray) else rows:
        if rows[name].ndim == 2:
            columns |= {f"{name}_{axis}": rows[name][:, place] for place, axis in enumerate("xyz")}
        else:
            columns[name] = rows[name]
    with path.open("ab") as file:
        if not file.tell():
            file.write(f"{','.join(columns)}\n".encode())
        file.writelines(as_lines(list(columns.values()), "," * (len(columns) - 1) + "\n", False))
