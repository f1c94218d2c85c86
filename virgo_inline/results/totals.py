"""A row for each output, with the totals of its fronts and of its unresolved shocks."""

from typing import Any

import numpy as np

from ..physics.powers import POWERS
from ..store.folder import Output

Columns = dict[str, np.ndarray]


def output_totals(
    outputs: list[Output], records: list[dict[str, Any]], modelled: Columns, radio: list[str]
) -> tuple[Columns, Columns]:
    """The counts and conventions; and the areas and powers, of which `radio` names some more.

    `modelled` has the columns of the catalogue that take the place of the stored ones.
    """
    fronts = [output.table("fronts") for output in outputs]
    place = np.repeat(np.arange(len(fronts)), [len(each) for each in fronts])
    columns = {
        "output": np.array([output.number for output in outputs]),
        **{name: np.array([each[name] for each in records]) for name in ("time", "detections")},
        "fronts": np.array([len(each) for each in fronts]),
        "on_fronts": np.array([each["particles"].sum() for each in fronts]),
        "rejected_dissipation": np.array([each["rejected_dissipation"] for each in records], float),
    }
    for name in ("model", "share_of"):
        columns[f"efficiency_{name}"] = np.array([each["cosmic_rays"][name] for each in records])
    columns["shocks"] = np.array([each.get("shocks", "host") or "" for each in records])
    columns["unresolved"] = np.array([each.get("unresolved", 0) for each in records])
    sizes, stored = {"time": columns["time"]}, np.concatenate(fronts)
    for name in ("area", *POWERS, *radio):
        values = modelled[name] if name in modelled else stored[name]
        sizes[name] = np.bincount(place, values, len(fronts)).astype(float)
        unresolved = f"unresolved_{name}"
        sizes[unresolved] = np.array([each.get(unresolved) for each in records], float)
    return columns, sizes
