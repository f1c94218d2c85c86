"""The page's tables, as text."""

from typing import NamedTuple

import numpy as np

from ..results.emission import LOW_POWER, POWER
from .drawing import as_text
from .regions import Subject

MOST_ROWS = 20
# Each column's name, heading and factor. Of several with one first word, the first is taken.
FRONT_COLUMNS = {
    "shock_id": ("front", 1),
    "kind": ("kind", 1),
    "particles": ("particles", 1),
    "area_kpc2": ("area (Mpc²)", 1e-6),
    "area": ("area (input units)", 1),
    "mach": ("Mach", 1),
    "shock_speed_km_s": ("speed (km/s)", 1),
    "speed": ("speed (input units)", 1),
    "dissipated_power_erg_s": ("dissipated (erg/s)", 1),
    "proton_power_erg_s": ("protons (erg/s)", 1),
    POWER: ("1.4 GHz (W/Hz)", 1),
    "host_halo": ("halo", 1),
}
RELIC_COLUMNS = {
    "shock_id": ("front", 1),
    POWER: ("1.4 GHz (W/Hz)", 1),
    LOW_POWER: ("144 MHz (W/Hz)", 1),
    "spectral_index": ("spectral index", 1),
    "radio_mach": ("Mach, by radio", 1),
    "lls_kpc": ("largest size (Mpc)", 1e-3),
    "distance_kpc": ("distance (Mpc)", 1e-3),
    "partner": ("partner", 1),
    "time_since_merger_gyr": ("since merger (Gyr)", 1),
    "host_halo": ("halo", 1),
    "host_m500c_msun": ("mass M500c (M☉)", 1),
    "host_mass_msun": ("mass (M☉)", 1),
}
FLAGS = {"is_small": "small", "is_sharply_curved": "curved", "is_sparse": "sparse"}


class Table(NamedTuple):
    """Each row has a colour, or none, and its cells. `count` includes those that are left out."""

    headings: list[str]
    rows: list[tuple[str, tuple[str, ...]]]
    total: int

    @staticmethod
    def of(
        columns: dict[str, list[str]], colours: list[str] | None = None, total: int = 0
    ) -> Table:
        cells = list(zip(*columns.values(), strict=True))
        rows = list(zip(colours or [""] * len(cells), cells, strict=True))
        return Table(list(columns), rows, max(total, len(rows)))


def front_table(subject: Subject) -> Table:
    """The most powerful fronts."""
    rows = subject.fronts[:MOST_ROWS]
    flags = [", ".join(text for name, text in FLAGS.items() if row[name]) for row in rows]
    columns = _cells(rows, FRONT_COLUMNS) | ({"poorly resolved": flags} if any(flags) else {})
    return Table.of(columns, _colours(subject, rows), len(subject.fronts))


def relic_table(subject: Subject) -> Table:
    """The brightest relics."""
    relics = subject.run.relics_of(subject.number)
    rows = relics[np.argsort(-relics[POWER], kind="stable")[:MOST_ROWS]]
    return Table.of(_cells(rows, RELIC_COLUMNS), _colours(subject, rows), len(relics))


def _colours(subject: Subject, rows: np.ndarray) -> list[str]:
    return [subject.colours.get(each, "") for each in rows["shock_id"].tolist()]


def _cells(rows: np.ndarray, wanted: dict[str, tuple[str, float]]) -> dict[str, list[str]]:
    columns = dict[str, list[str]]()
    for name, (heading, factor) in wanted.items():
        is_taken = any(each.split()[0] == heading.split()[0] for each in columns)
        if name in (rows.dtype.names or ()) and not is_taken:
            columns[heading] = [
                as_text(each * factor) if isinstance(each, float) else str(each).replace("-1", "")
                for each in rows[name].tolist()
            ]
    return {heading: cells for heading, cells in columns.items() if any(cells)}
