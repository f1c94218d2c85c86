"""The columns that join the catalogue of fronts to the merger trees."""

from collections.abc import Callable

import numpy as np

from ..geometry.vectors import shortest
from .forest import Forest
from .host_halos import Sketch, candidates, choose_host_halo
from .mergers import carriers, choose_merger, major_mergers

UNKNOWN = "unknown"


def join_halos(
    fronts: dict[str, np.ndarray],
    surface: Callable[[int], np.ndarray],
    forest: Forest,
    density: float,
    box: np.ndarray,
) -> dict[str, np.ndarray]:
    """Each row's host, and its front's merger. The forest's positions are in the fronts' unit."""
    halos, mergers, count = forest.halos, major_mergers(forest), len(fronts["output"])
    separations = np.linalg.norm(shortest(mergers["apart"], box), axis=1)
    host, measures, launcher = np.full(count, -1), np.full((count, 3), np.nan), dict[int, int]()
    has_speed = np.flatnonzero(np.isfinite(fronts["speed"]))[::-1]
    first_speed = dict(zip(fronts["shock_id"][has_speed], fronts["speed"][has_speed], strict=True))
    for number in np.unique(fronts["output"]):
        rows = np.flatnonzero((fronts["output"] == number) & (fronts["area"] > 0))
        output = same_output(forest, number, fronts["time"][rows[0]]) if len(rows) else None
        if output is None:
            continue
        first, end = np.searchsorted(halos["output"], [output, output + 1])
        near, patches = candidates(halos[first:end], fronts["centre"][rows], box), surface(number)
        carrier, ids = carriers(forest, mergers, output), patches["shock_id"].copy()
        by_carrier = np.argsort(carrier, kind="stable")
        carrier = carrier[by_carrier]
        for row, own in zip(rows, near, strict=True):
            shock_id, own = fronts["shock_id"][row], first + own[own >= 0]
            sketch = Sketch.of(patches[slice(*np.searchsorted(ids, [shock_id, shock_id + 1]))])
            best, *measures[row] = choose_host_halo(sketch, halos[own], density, box)
            host[row] = np.append(own, -1)[best]
            if shock_id not in launcher:  # the first sighting is nearest to the launch
                ends = np.searchsorted(carrier, np.column_stack([own, own + 1]))
                places = np.concatenate([np.empty(0, int), *(np.arange(*each) for each in ends)])
                chosen, time = by_carrier[places], fronts["time"][row]
                evidence = mergers[chosen], halos["position"][carrier[places]], separations[chosen]
                best = choose_merger(sketch, time, first_speed.get(shock_id, 0), *evidence, box)
                launcher[shock_id] = np.append(chosen, -1)[best]
    merger = np.array([launcher.get(each, -1) for each in fronts["shock_id"]], int)
    merged = np.append(mergers["halo"], -1)[merger]
    return {
        "host_halo": _or_unknown(halos["id"], host),
        **dict(zip(("host_distance", "host_distance_r200m", "outward"), measures.T, strict=True)),
        "merger_output": _or_unknown(halos["output"], merged),
        "merger_halo": _or_unknown(halos["id"], merged),
        "merger_mass_ratio": np.append(mergers["mass_ratio"], np.nan)[merger],
    }


def same_output(forest: Forest, number: int, time: float) -> int | None:
    """The haloes' output at a time; catalogues round theirs, and may not give it at all."""
    outputs = forest.outputs
    is_close = np.isclose(outputs["time"], time, rtol=2e-3, atol=0)
    has_no_time = (outputs["time"] == outputs["number"]).all() and not is_close.any()
    rows = np.flatnonzero(outputs["number"] == number if has_no_time else is_close)
    best = sorted(
        rows, key=lambda row: (abs(outputs["time"][row] - time), outputs["number"][row] != number)
    )
    return int(outputs["number"][best[0]]) if best else None


def _or_unknown(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.array([UNKNOWN if row < 0 else values.item(row) for row in rows], object)
