"""Masses, centres, velocities and spheres of haloes whose members a host or our finder gives."""

import numpy as np

from ..errors import VirgoError
from ..geometry.threads import taken
from ..geometry.vectors import wrapped
from ..inputs.members import Members
from ..inputs.particle_types import DARK_MATTER
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..progress import doing
from ..settings import Settings
from ..store.halo_schemas import MASS_TYPES
from ..tables import exact_sums
from .centres import find_centres
from .histories import renumber
from .overdensity import measure_spheres, overdensities
from .spacing import mean_density, mean_spacing


@doing("measuring haloes")
def measure(
    halos: np.ndarray,
    members: Members,
    rows: np.ndarray,
    halo: np.ndarray,
    time: float,
    box: np.ndarray,
    settings: Settings,
    ranks: Ranks,
) -> None:
    """Fill in what the members tell of this rank's haloes. Collective.

    Each membership has its row in `members`, and its halo's number.
    """
    numbering, (met, local) = Numbering(ranks, len(halos)), renumber(halo)
    route, arrived = numbering.locate(met)

    def totals(values: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        sums = exact_sums(local[chosen], values[chosen], len(met))
        return exact_sums(arrived, route.send(sums), len(halos))

    weight, unit = np.ones(len(rows)), 1.0
    halos["particles"] = totals(weight)
    if members.mass is not None:
        mass = members.mass[rows].astype(np.float64)
        if not (np.isfinite(mass) & (mass >= 0)).all():
            raise VirgoError("a halo's member has a mass that is negative or not finite")
        # A power of two near the typical mass, since the sums are exact for values of order 1.
        exponents, count = ranks.reduce([np.frexp(mass)[1].sum(), len(mass)])
        unit = 2.0 ** (exponents // max(count, 1) - 4)
        weight = mass / unit
        halos["mass"] = totals(weight) * unit
        if members.type is not None and ranks.reduce(int((members.type != DARK_MATTER).any())):
            kind = members.type[rows]
            for name, kinds in MASS_TYPES.items():
                halos[name] = totals(weight, (kind >= kinds[0]) & (kind <= kinds[-1])) * unit
    if members.velocity is not None:
        velocity = _finite(members, "velocity", rows)
        fastest = 2.0 ** np.frexp(ranks.reduce(np.abs(velocity).max(initial=0), "MAX"))[1]
        momentum, total = totals(velocity * (weight / fastest)[:, None]), totals(weight)
        to_peculiar = np.sqrt(time) if settings.units.comoving else 1
        halos["velocity"] = (
            momentum * (fastest * to_peculiar / np.where(total, total, np.nan))[:, None]
        )
    if members.position is None or not numbering.total:
        return
    spacing = settings.halos.spacing or mean_spacing(members, box, settings.units, ranks)
    position, lengths = _finite(members, "position", rows), (spacing, settings.halos.softening)
    halos["position"] = find_centres(
        halo,
        members.id[rows],
        _in_box(position, box),
        weight,
        halos["particles"],
        lengths,
        box,
        numbering,
        ranks,
    )
    _centre_groups_on_subhalos(halos, numbering)
    is_cosmological = time > 0 and (
        settings.units.comoving or (settings.units.comoving is None and time == 1)
    )
    if (
        members.mass is not None
        and is_cosmological
        and (density := mean_density(members, box, settings.units, ranks))
    ):
        densities = {
            name: density * each for name, each in overdensities(time, settings.units).items()
        }
        measure_spheres(halos, *_matter(members, box), unit, densities, box, numbering, ranks)


def _finite(members: Members, field: str, rows: np.ndarray) -> np.ndarray:
    values = taken(getattr(members, field), rows, np.float64)
    if not np.isfinite(values).all():
        row = np.isfinite(values).all(1).argmin()
        raise VirgoError(f"particle {members.id[rows[row]]} has {field} {values[row]}")
    return values


def _in_box(position: np.ndarray, box: np.ndarray) -> np.ndarray:
    is_inside = 0 <= position.min(initial=0) <= position.max(initial=0) < box.min()
    return position if is_inside else wrapped(position, box)


def _matter(members: Members, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions and masses of all particles, but for those that a host has left undefined."""
    position, mass = np.asarray(members.position, np.float64), np.asarray(members.mass, np.float64)
    is_defined = (mass > 0) & (mass < np.inf)
    if not (is_defined.all() and np.isfinite(position).all()):
        is_defined &= np.isfinite(position).all(1)
        position, mass = position[is_defined], mass[is_defined]
    return _in_box(position, box), mass


def _centre_groups_on_subhalos(halos: np.ndarray, numbering: Numbering) -> None:
    """As in SUBFIND, a group's centre is that of its first subhalo, which is its `host` here."""
    first = np.flatnonzero((halos["level"] == 1) & (halos["host"] >= 0))
    centres, groups = numbering.collect(halos["host"][first], halos["position"][first])
    halos["position"][groups] = centres
