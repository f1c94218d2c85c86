"""The columns that join the catalogue of fronts to the merger trees."""

from collections.abc import Callable

import numpy as np

from ..geometry.vectors import shortest
from .forest import Forest
from .host_halos import Sketch, candidates, choose_host_halo
from .mergers import carriers, choose_merger, major_mergers

LOOK_BACK = 256  # outputs in which a front's merger is sought, so that time grows as they do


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
    since = np.searchsorted(forest.outputs["number"], halos["output"][mergers["main"]])
    by_age, output_of = np.argsort(since, kind="stable"), halos["output"].copy()
    since, numbers = since[by_age], np.unique(fronts["output"], return_index=True)
    for number, start, stop in zip(*numbers, [*numbers[1][1:], count], strict=False):
        rows = start + np.flatnonzero(fronts["area"][start:stop] > 0)
        output = same_output(forest, number, fronts["time"][rows[0]]) if len(rows) else None
        if output is None:
            continue
        first, end = np.searchsorted(output_of, [output, output + 1])
        near, patches = candidates(halos[first:end], fronts["centre"][rows], box), surface(number)
        now = np.searchsorted(forest.outputs["number"], output)
        has_new = any(each not in launcher for each in fronts["shock_id"][rows])
        recent = by_age[slice(*np.searchsorted(since, [now - LOOK_BACK, now + 1]))][
            : None if has_new else 0
        ]
        carrier, ids = carriers(forest, mergers[recent], output), patches["shock_id"].copy()
        order = np.lexsort((recent, carrier))
        by_carrier, carrier = recent[order], carrier[order]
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
        "host_halo": _or_none(halos["id"], host),
        **dict(zip(("host_distance", "host_distance_r200m", "outward"), measures.T, strict=True)),
        "merger_output": _or_none(halos["output"], merged),
        "merger_halo": _or_none(halos["id"], merged),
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


def _or_none(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The values at some rows, and -1 for -1. AHF's IDs can need all 64 bits."""
    fits = values.max(initial=0) < 2**63
    return np.append(values.astype(np.int64 if fits else object), -1)[rows]
