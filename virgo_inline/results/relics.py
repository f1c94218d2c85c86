"""What observers quote of a radio relic: the bright part of an internal front."""

from typing import TYPE_CHECKING

import numpy as np

from ..constants import GIGAYEAR, KILOPARSEC
from ..geometry.vectors import dots, shortest, unit_vectors, wrapped
from ..tables import table
from .emission import POWER, power_names
from .surroundings import HOST_MASSES

if TYPE_CHECKING:
    from .run import Run

BRIGHT_SHARE = 0.9  # of its power, which the brightest part of a front holds and which has a size
OPPOSED = -0.5  # the cosine between a pair's directions from the centre: over 120°
LEAST_OUTWARD = 0.5  # the cosine of a relic's going away from the centre, to have come from there
MOST_UNEQUAL = 1000  # the ratio of a pair's powers
# In kpc. Without haloes, the centre is sought in a sphere that shrinks from the first to the last.
SEARCH_RADII = (4000, 3000, 2000, 1500, 1000, 1000, 1000)
FEWEST_SAMPLED = 100  # particles of the gas sample in that sphere, to tell a centre
SAME_CLUSTER = 500  # in kpc, between two such centres
# Each is 1 along the axes that count: in space, and as seen along x, y and z.
VIEWS = np.vstack([np.ones(3), 1 - np.eye(3)])
MEANS = "downstream_temperature_k", "electron_density_cm3", "magnetic_field_ug", "shock_speed_km_s"
MEASURES = np.dtype(
    [
        ("position_kpc", "f8", 3),
        *(
            column
            for name in ("lls", "distance")
            for column in ((f"{name}_kpc", "f8"), (f"projected_{name}_kpc", "f8", 3))
        ),
        ("outward", "f8"),
        ("cluster_centre_kpc", "f8", 3),
        ("centre_from", "U4"),
        ("partner", "i8"),
        ("separation_kpc", "f8"),
        ("time_since_merger_gyr", "f8"),
        *((name, "f8") for name in MEANS),
    ]
)


def relic_table(run: Run, fronts: np.ndarray) -> np.ndarray:
    """A row for each relic among some rows of a catalogue that has radio powers."""
    settings = run.models.radio
    fronts = fronts[(fronts["kind"] != "accretion") & (fronts[POWER] > settings.faintest_relic)]
    numbers, starts = np.unique(fronts["output"], return_index=True)
    parts = zip(numbers.tolist(), np.split(fronts, starts[1:]), strict=False)
    measures = np.concatenate([np.empty(0, MEASURES), *(_measure(run, *each) for each in parts)])
    names = ["output", "time", "shock_id", "redshift", "age_gyr", *power_names(settings)]
    names += [
        "spectral_index",
        "radio_mach",
        "host_halo",
        *(f"host_{each}" for each in HOST_MASSES),
    ]
    names += ["merger_output", "merger_mass_ratio"]
    return table(
        **{name: fronts[name] for name in names if name in (fronts.dtype.names or ())},
        **{name: measures[name] for name in MEASURES.names or ()},
        **_since_joining(run, fronts),
    )


def _measure(run: Run, number: int, fronts: np.ndarray) -> np.ndarray:
    """The MEASURES of one output's relics."""
    surface, halos, length = run.surface(number), run.halos_at(number), run.kiloparsecs(number)
    box, ids = run.box() * length, surface["shock_id"].copy()
    gas = run.front_output(number).gas()
    relics, directions = np.zeros(len(fronts), MEASURES), np.zeros((len(fronts), 3))
    for front, relic, direction in zip(fronts, relics, directions, strict=True):
        own = surface[slice(*np.searchsorted(ids, front["shock_id"] + np.arange(2)))]
        own = own[own[POWER] > 0]
        weight, start = own[POWER] / own[POWER].sum(), front["centre"] * length
        position = start + shortest(own["position_kpc"] - start, box)
        middle = weight @ position
        relic["position_kpc"] = wrapped(middle, box)
        for name in MEANS:
            relic[name] = weight @ own[name]
        sizes = _largest_sizes(position, own["area_kpc2"], weight)
        relic["lls_kpc"], relic["projected_lls_kpc"] = sizes[0], sizes[1:]
        if halos is not None and front["host_halo"] >= 0:
            host = halos[halos["id"] == np.uint64(front["host_halo"])][0]
            centre, relic["centre_from"] = host["position"] * length, "halo"
        else:  # a front that the haloes cannot place is no better placed by a sample of the gas
            centre = _gas_centre(gas[: None if halos is None else 0], length, middle, box)
            relic["centre_from"] = "" if np.isnan(centre).any() else "gas"
        away = position - middle + shortest(middle - centre, box)
        relic["cluster_centre_kpc"], direction[:] = centre, unit_vectors(weight @ away)
        relic["distance_kpc"] = weight @ np.sqrt(dots(away, away))
        relic["projected_distance_kpc"] = weight @ np.sqrt(away**2 @ VIEWS[1:].T)
        relic["outward"] = weight @ dots(unit_vectors(away), own["normal"])
    has_left = relics["outward"] > LEAST_OUTWARD
    seconds = relics["distance_kpc"] * KILOPARSEC / (1e5 * relics["shock_speed_km_s"])
    relics["time_since_merger_gyr"] = np.where(has_left, seconds / GIGAYEAR, np.nan)
    _pair(relics, fronts, directions * has_left[:, None], box)
    return relics


def _largest_sizes(position: np.ndarray, area: np.ndarray, power: np.ndarray) -> np.ndarray:
    """The largest distance across the brightest part, in each of the VIEWS."""
    order = np.argsort(-power / area, kind="stable")
    bright = order[: np.searchsorted(power[order].cumsum(), BRIGHT_SHARE) + 1]
    position, sizes = position[bright], []
    for view in VIEWS:
        end = position.mean(0)
        for _ in range(3):  # to the farthest point, and from that to its farthest
            squares = (position - end) ** 2 @ view
            end = position[squares.argmax()]
        sizes.append(np.sqrt(squares.max()))
    return np.array(sizes) + np.sqrt(np.median(area[bright]))  # a point has a width of its own


def _gas_centre(gas: np.ndarray, length: float, start: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The centroid of the nearby cluster's density squared, as in X-rays; NaN if there is none."""
    away = shortest(gas["position"] * length - start, box)
    emission = np.square(gas["density"], dtype="f8") * gas["spacing"].astype("f8") ** 3
    near = dots(away, away) < (2 * SEARCH_RADII[0]) ** 2
    away, emission, centre = away[near], emission[near], np.zeros(3)
    for radius in SEARCH_RADII:
        inside = dots(away - centre, away - centre) < radius**2
        if inside.sum() < FEWEST_SAMPLED:
            return np.full(3, np.nan)
        centre = np.average(away[inside], 0, emission[inside])
    return wrapped(start + centre, box)


def _pair(relics: np.ndarray, fronts: np.ndarray, directions: np.ndarray, box: np.ndarray) -> None:
    """From the brightest on, each takes the brightest free relic across its cluster's centre."""
    relics["partner"], relics["separation_kpc"] = -1, np.nan
    power, centres = fronts[POWER], relics["cluster_centre_kpc"]
    for row in np.argsort(-power, kind="stable"):
        gaps = shortest(centres - centres[row], box)
        fits = dots(gaps, gaps) <= (SAME_CLUSTER**2 if relics["centre_from"][row] == "gas" else 0)
        fits &= (directions @ directions[row] < OPPOSED) & (power > power[row] / MOST_UNEQUAL)
        fits &= relics["partner"] < 0
        if relics["partner"][row] < 0 and fits.any():
            pair = [row, int((power * fits).argmax())]
            relics["partner"][pair] = fronts["shock_id"][pair[::-1]]
            gap = shortest(np.subtract(*relics["position_kpc"][pair]), box)
            relics["separation_kpc"][pair] = np.linalg.norm(gap)


def _since_joining(run: Run, fronts: np.ndarray) -> dict[str, np.ndarray]:
    """The time since the trees made one halo of the two, which is well before their cores met."""
    if not {"merger_output", "age_gyr"} <= set(fronts.dtype.names or ()):
        return {}
    outputs = run.lineage.outputs
    time = outputs["time"][np.searchsorted(outputs["number"], fronts["merger_output"])]
    since = fronts["age_gyr"] - run.cosmic_times(time)["age_gyr"]
    return {"time_since_joining_gyr": np.where(fronts["merger_output"] < 0, np.nan, since)}
