"""The shock finder: from all ranks' whole gas to its shocked particles. docs/method.md explains it.

Arrays are dropped as soon as they are done with, to stay under 150 bytes for each gas particle.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from ..errors import VirgoError
from ..geometry.spheres import points_of
from ..geometry.vectors import dots, shortest, unit_vectors
from ..inputs.digests import tie_breakers
from ..inputs.gas import Detections, Gas, unsigned, whole_gas
from ..parallel import ghosts
from ..parallel.domains import Domains
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..physics.frame import Frame
from ..physics.jumps import velocity_jump
from ..progress import doing
from .domain import Domain, flow_radius, make_domain, support_radius
from .flow import Flow, Fluid, measure_flow
from .jump import Crossing, measure_jump
from .spread import LEAST_WEIGHT, VALUE_GRID, spread
from .thresholds import (
    ABRUPT_COMPRESSION,
    CORE,
    FEWEST_FULL,
    FLOW_NEIGHBOURS,
    FULL,
    LONELY,
    MOST_LONELY,
    WEAKEST_COMPRESSION,
)
from .walk import FAILED, Paths, walk


class ThinnedGasError(VirgoError):
    """Particles have been left out of the gas, so that it has no neighbours to measure."""


@doing("finding shocks")
def find_shocks(
    gas: Gas, frame: Frame, box: np.ndarray, ranks: Ranks
) -> tuple[np.ndarray, Detections]:
    """The rows of this rank's shocked particles, and those as `Detections`. Collective."""
    ranks.fill_cache(warm_up)
    rows, gas = whole_gas(gas, ranks)
    domain, route = make_domain(gas, flow_radius, box, ranks)
    found, shocked = _find(domain, frame, box, ranks)
    if route:
        numbering = Numbering(ranks, len(gas))
        route, found = numbering.locate(route.send(numbering.own)[found])
        shocked = shocked.apply(route.send)
    return found if rows is None else rows[found], shocked


def _find(
    domain: Domain, frame: Frame, box: np.ndarray, ranks: Ranks
) -> tuple[np.ndarray, Detections]:
    flow = _flow(domain, frame, ranks)
    starts, values = _measure_jumps(domain, flow, frame, box, ranks)
    compression = flow.compression
    del flow
    sums = spread(domain.tree, domain.radius, starts, values)
    del starts, values
    sums = domain.ghosts.add_back(sums)
    rows = np.flatnonzero((sums[:, 0] >= LEAST_WEIGHT) & ~np.isnan(compression))
    means = np.empty((sums.shape[1] - 1, len(rows)), np.float32)
    weight = sums[:, 0].take(rows) * float(VALUE_GRID)
    for column, mean in enumerate(means, 1):
        mean[:] = sums[rows, column] / weight
    del sums
    has_normal = means[:3].any(0)
    rows, means = rows[has_normal], means[:, has_normal]
    return domain.order[rows], _detections(domain, rows, means, compression[rows], frame)


def _flow(domain: Domain, frame: Frame, ranks: Ranks) -> Flow:
    """The flow, in which star-forming gas has a compression of NaN."""
    gas, extend = domain.gas, domain.ghosts.extend
    fluid = Fluid(
        extend(tie_breakers(gas.id, gas.position).take(domain.order)),
        extend(domain.velocity(frame)),
        extend(np.log(domain.column("density")) + np.log(domain.energy(frame))),
        domain.radius,
    )
    flow = measure_flow(domain.tree, fluid, len(gas), frame.expansion)
    _require_whole(flow.filling, ranks)
    if gas.star_formation_rate is not None:
        flow.compression[domain.column("star_formation_rate") > 0] = np.nan
    return flow._replace(filling=flow.filling[:0].copy())


def _require_whole(filling: np.ndarray, ranks: Ranks) -> None:
    counts = np.count_nonzero(filling < LONELY), np.count_nonzero(filling > FULL), len(filling)
    lonely, full, total = ranks.reduce(counts)
    if lonely > MOST_LONELY * total or full < FEWEST_FULL * total:
        error = ThinnedGasError(
            "the gas is thinned, so shocks cannot be found in it: its particles have far fewer "
            "neighbours than their density and mass imply"
        )
        error.agreed = True  # every rank has the same counts
        raise error


def _smoothing_length(domain: Domain, rows: np.ndarray | slice) -> np.ndarray:
    radius = domain.radius[: len(domain.order)][rows]
    return support_radius(domain.column("smoothing_length", rows), radius)


def _measure_jumps(
    domain: Domain, flow: Flow, frame: Frame, box: np.ndarray, ranks: Ranks
) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose walks cross a shock, and the values for `_detections` that they measure."""
    gamma, energy = frame.gamma, domain.energy(frame)
    pace = flow.compression * _smoothing_length(domain, slice(None))
    pace /= np.sqrt(gamma * (gamma - 1) * energy)
    starts = np.flatnonzero(pace > WEAKEST_COMPRESSION)
    numbering = Numbering(ranks, len(energy))
    paths = Paths(flow.compression, energy, flow.onward, domain.ghosts.extend(numbering.own))
    before, after = walk(starts, paths, domain.ghosts)
    is_through = (before != FAILED) & (after != FAILED)
    starts, before, after = (each[is_through] for each in (starts, before, after))
    del paths
    upstream, downstream = numbering.fetcher(before), numbering.fetcher(after)

    normal, density = flow.normal[starts], domain.column("density")
    # Upstream, a kernel's mean would reach back into the shock. Downstream, particles are noisy.
    inflow = upstream(domain.velocity(frame))
    speed = dots(downstream(flow.mean_velocity) - inflow, normal)
    slowed = dots(flow.mean_velocity[starts] - inflow, normal)
    del inflow
    if frame.expansion:
        positions = partial(points_of, domain.tree)
        first = upstream.of(positions)
        speed += frame.expansion * dots(shortest(downstream.of(positions) - first, box), normal)
        slowed += frame.expansion * dots(shortest(positions(starts) - first, box), normal)
        del first
    begins, ends = (
        at(flow.compression) < CORE * flow.compression[starts] for at in (upstream, downstream)
    )
    crossing = Crossing(
        speed=speed,
        start_speed=slowed,
        energies=np.array([upstream(energy), downstream(energy)]),
        densities=np.array([upstream(density), downstream(density)]),
        start_density=density[starts],
        is_abrupt=(pace[starts] > ABRUPT_COMPRESSION) & ends,
        is_confined=begins | ends,
    )
    del energy, density, pace
    shock = measure_jump(crossing, gamma)
    kept = np.flatnonzero(shock[0])
    values = [normal[kept], *(np.log(each[kept]) for each in shock)]
    if domain.gas.magnetic_field is not None:
        field = upstream(domain.column("magnetic_field"))[kept].astype(np.float64)
        cosine, has_field = abs(dots(unit_vectors(field), normal[kept])), field.any(1)
        values += [np.arccos(cosine.clip(0, 1)) * has_field, has_field]
        field = downstream(domain.column("magnetic_field"))[kept].astype(np.float64)
        has_field = field.any(1)
        values += [np.log(np.where(has_field, dots(field, field), 1)) / 2, has_field]
    return starts[kept], np.column_stack(values).astype(np.float32)


def _detections(
    domain: Domain, rows: np.ndarray, means: np.ndarray, compression: np.ndarray, frame: Frame
) -> Detections:
    mach, sound_speed, density = np.exp(means[3:6])
    # Across a shock, compression adds up to the jump in velocity, however thick the layer is.
    volume = 4 / 3 * np.pi / FLOW_NEIGHBOURS * domain.radius[rows].astype(np.float64) ** 3
    area = volume * np.maximum(compression, 0) / (sound_speed * velocity_jump(mach, frame.gamma))
    hsml, has_ratio = _smoothing_length(domain, rows), domain.gas.pressure_ratio is not None
    with np.errstate(invalid="ignore"):
        obliquity = means[6] / means[7] if len(means) > 6 else None
        field = np.exp(means[8] / means[9]) if len(means) > 6 else None
    return Detections(
        id=unsigned(domain.gas.id.take(domain.order[rows])),
        position=points_of(domain.tree, rows),
        normal=np.ascontiguousarray(unit_vectors(means[:3].T)),
        mach=mach,
        smoothing_length=hsml,
        shock_speed=mach * sound_speed * np.float32(frame.scale_factor),
        upstream_density=density,
        obliquity=obliquity,
        pressure_ratio=domain.column("pressure_ratio", rows) if has_ratio else None,
        area=(area / hsml.astype(np.float64) ** 2).astype(np.float32),
        downstream_field=field,
    )


@cache
def warm_up() -> None:
    """Use every kernel of the finder once."""
    position = np.indices((6, 6, 6)).reshape(3, -1).T.astype(float)
    ones = np.ones(len(position))
    gas = Gas(np.arange(len(ones)), position, smoothing_length=ones, velocity=-position)
    gas = replace(gas, density=ones, internal_energy=ones, mass=ones)
    find_shocks(gas, Frame(), np.full(3, 6.0), Ranks())
    Domains(position, Ranks()).route(position)
    ghosts.warm_up()
