"""The shock finder, on whole gas whose shocks are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_gas import (
    COSMOLOGY,
    SIDE,
    SPACING,
    TUBE,
    expansion,
    gas_at,
    in_cosmos,
    lattice,
    ratios,
    shock_tube,
)

from virgo_inline import Gas, Pipeline, Settings, VirgoError, open_run
from virgo_inline.physics import jumps
from virgo_inline.settings import ShockSettings, UnitSettings

CGS = UnitSettings(1, 1, 1, 1, comoving=False)


def find(gas, box=TUBE, time=0.0, **settings):
    with Pipeline(box_size=box, settings=Settings(**settings)) as pipeline:
        return pipeline.refresh(time, gas)


def in_layer(gas, values, spacing=1.0):
    return np.median(values[abs(gas.position[:, 0]) < 0.7 * spacing], axis=0)


@given(st.floats(1.01, 100), st.floats(1.1, 2))
def test_the_jump_conditions_are_inverted(mach, gamma):
    heating = jumps.pressure_ratio(mach, gamma) / jumps.density_ratio(mach, gamma)
    assert jumps.mach_from_temperature(heating, gamma) == pytest.approx(mach)
    assert jumps.mach_from_velocity(jumps.velocity_jump(mach, gamma), gamma) == pytest.approx(mach)


@pytest.mark.parametrize("neighbours", [32, 64, 300])
@pytest.mark.parametrize("mach", [1.5, 2.2, 4])
def test_a_shock_tube(tmp_path, mach, neighbours):
    gas, (compression, heating) = shock_tube(mach, neighbours), ratios(mach)
    with Pipeline(run=tmp_path, box_size=TUBE, settings=Settings(units=CGS)) as pipeline:
        labels = pipeline.output_fronts(0, 0, gas)
    assert in_layer(gas, labels.mach) == pytest.approx(mach, rel=0.06)
    assert in_layer(gas, labels.shock_speed) == pytest.approx(mach, rel=0.05)
    assert in_layer(gas, labels.normal[:, 0]) > 0.999
    assert in_layer(gas, labels.upstream_density) == pytest.approx(1, rel=0.1)
    assert in_layer(gas, labels.downstream_density) == pytest.approx(compression, rel=0.1)
    rise = in_layer(gas, labels.downstream_temperature) / in_layer(gas, labels.upstream_temperature)
    assert rise == pytest.approx(heating, rel=0.1)
    assert not labels.mach[abs(gas.position[:, 0]) > 2 * np.cbrt(neighbours)].any()
    (front,) = open_run(tmp_path).fronts
    assert front["area"] == pytest.approx(SIDE**2, rel=0.05)
    assert front["kinetic_power_erg_s"] == pytest.approx(mach**3 / 2 * SIDE**2, rel=0.15)


def contact():
    dense, thin = lattice(40, 40, 40) / 2, np.add(lattice(16, 20, 20), (20, 0, 0))
    parts = gas_at(dense, density=8, sound_speed=8**-0.5), gas_at(thin)
    return replace(Gas.join(parts), id=np.arange(len(dense) + len(thin))), (36, 20, 20)


def shear():
    gas, box = contact()
    return replace(gas, velocity=np.outer(gas.position[:, 0] < 20, (0, 5, 0))), box


def atmosphere():
    """A polytrope, whose density and temperature rise inwards together, as behind a shock."""
    points = lattice(40, 40, 40) - 20
    points = points[(mass_radius := np.linalg.norm(points, axis=1)) < 20]
    grid = np.linspace(0, 200, 20001)
    profile = 30 / (1 + (grid / 2.5) ** 2)
    enclosed = np.cbrt(np.cumsum(3 * profile * grid**2) * grid[1])
    radius = np.interp(mass_radius[mass_radius < 20], enclosed, grid)
    position = points * (radius / np.linalg.norm(points, axis=1))[:, None]
    density = np.interp(radius, grid, profile)
    return gas_at(position, density=density, sound_speed=density**0.15), 0


def flow(rate):
    gas, _ = atmosphere()
    return replace(gas, velocity=rate * gas.position), 0


def adiabatic_infall():
    gas, _ = flow(-0.3)
    return replace(gas, internal_energy=gas.density ** (2 / 3)), 0


@pytest.mark.parametrize("make", [contact, shear, atmosphere, lambda: flow(3), adiabatic_infall])
def test_what_is_no_shock(random, make):
    gas, box = make()
    noise = 0.05 * np.sqrt(gas.internal_energy)[:, None] * random.normal(size=(len(gas), 3))
    assert np.mean(find(replace(gas, velocity=gas.velocity + noise), box).mach > 1.5) < 1e-3


def test_the_hubble_flow_undoes_a_peculiar_one():
    gas, a = in_cosmos(atmosphere()[0], 0.5, 500, sound_speed=20), 0.5
    at_rest = replace(gas, velocity=-expansion(a) * gas.position / np.sqrt(a))
    for each in (at_rest, replace(gas, velocity=0 * gas.velocity)):
        assert not find(each, 0, a, units=COSMOLOGY).mach.any()


@pytest.mark.parametrize("a", [0.2, 1.0])
def test_a_comoving_shock(a):
    gas = in_cosmos(shock_tube(3), a)
    labels = find(gas, np.multiply(TUBE, SPACING), a, units=COSMOLOGY)
    assert in_layer(gas, labels.mach, SPACING) == pytest.approx(3, rel=0.06)
    assert in_layer(gas, labels.shock_speed, SPACING) == pytest.approx(900 * a, rel=0.05)
    assert in_layer(gas, labels.upstream_temperature, SPACING) == pytest.approx(3.85e6, rel=0.1)


def test_cold_voids_have_a_floor():
    gas, box = in_cosmos(shock_tube(30), 0.5, 20, sound_speed=5), np.multiply(TUBE, 20)
    floored = find(gas, box, 0.5, units=COSMOLOGY)
    assert in_layer(gas, floored.mach, 20) == pytest.approx(150 / 15.3, rel=0.1)
    assert floored.upstream_temperature[floored.mach > 0].min() > 0.999e4
    bare = find(gas, box, 0.5, units=COSMOLOGY, shocks=ShockSettings(temperature_floor=0))
    assert in_layer(gas, bare.mach, 20) > 20


def test_gas_without_any_heat_is_a_very_strong_shock():
    gas = shock_tube(10)
    labels = find(replace(gas, internal_energy=gas.internal_energy * (gas.position[:, 0] < 1)))
    assert 100 < in_layer(gas, labels.mach) < 1e5


def test_star_forming_gas_and_stars_are_not_shocked():
    gas = shock_tube(3)
    marked = gas.position[:, 1] < SIDE / 3
    labels = find(replace(gas, star_formation_rate=np.where(marked, 1.0, -1.0)))
    assert not labels.mach[marked].any()
    assert in_layer(gas.take(~marked), labels.mach[~marked]) == pytest.approx(3, rel=0.06)
    stars = replace(gas, type=np.full(len(gas), 4), density=np.nan * gas.density)
    both = find(Gas.join([stars, replace(gas, type=0 * gas.id)]))
    assert both.mach.tolist() == [0] * len(gas) + find(gas).mach.tolist()


def test_the_obliquity_is_that_of_the_upstream_field():
    gas = shock_tube(3)
    field = np.column_stack([np.cos(1.0) + 0 * gas.density, np.sin(1.0) * gas.density, 0 * gas.id])
    labels, plain = find(replace(gas, magnetic_field=-1e-6 * field)), find(gas)
    assert in_layer(gas, labels.obliquity) == pytest.approx(1, abs=0.04)
    assert np.isnan(in_layer(gas, plain.obliquity))
    assert labels.proton_efficiency.sum() < 0.2 * plain.proton_efficiency.sum()


@settings(max_examples=4)
@given(st.integers(0, 2**32), st.sampled_from([1e-3, 3.1e10]))
def test_order_motion_and_units_do_not_matter(seed, unit):
    gas, random = shock_tube(3), np.random.default_rng(seed)
    order, expected = random.permutation(len(gas)), find(gas).mach
    assert np.array_equal(find(gas.take(order)).mach, expected[order])
    other = replace(
        gas,
        position=gas.position * unit,
        smoothing_length=gas.smoothing_length * unit,
        mass=gas.mass * unit**3,
        velocity=gas.velocity + random.normal(0, 30, 3),
    )
    assert np.mean(abs(find(other, np.multiply(TUBE, unit)).mach - expected) < 0.01) > 0.995


def test_a_smoothing_length_that_is_no_support_radius_is_converted():
    gas = shock_tube(3, neighbours=32)
    narrow = find(replace(gas, smoothing_length=gas.smoothing_length / 2))
    assert np.mean(narrow.shock_id == find(gas).shock_id) > 0.99


def test_a_clump_a_million_times_as_dense():
    gas = shock_tube(3)
    clump = gas_at(lattice(40, 40, 40) / 100 + (9, 5, 5), density=1e6, sound_speed=1e-3)
    labels = find(Gas.join([gas, replace(clump, id=clump.id + len(gas))]))
    assert in_layer(gas, labels.mach[: len(gas)]) == pytest.approx(3, rel=0.06)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("internal_energy", -1),
        ("internal_energy", np.nan),
        ("density", -1),
        ("density", 0),
        ("mass", np.inf),
        ("velocity", np.nan),
        ("position", np.nan),
        ("smoothing_length", np.nan),
    ],
)
def test_bad_particles_are_named(field, value):
    gas = shock_tube(1.5)
    getattr(gas, field)[17] = value
    with pytest.raises(VirgoError, match=f"particle 17 has {field.replace('_', ' ')}"):
        find(gas)


def test_missing_fields_units_and_densities_that_do_not_fit_are_named():
    gas = shock_tube(1.5)
    with pytest.raises(VirgoError, match="lacks internal_energy to find shocks"):
        find(replace(gas, internal_energy=None))
    with pytest.raises(VirgoError, match=r"must give units\.length_in_cm"):
        find(gas, time=0.5, units=UnitSettings(comoving=True))
    with pytest.raises(VirgoError, match="density is far too low"):
        find(replace(gas, density=1e-6 * gas.density))


def with_finder(gas):
    """A host's finder that gives Mach 2, whatever the shock."""
    normal = np.tile([1.0, 0, 0], (len(gas), 1))
    return replace(gas, mach=2.0 * (abs(gas.position[:, 0]) < 2), normal=normal)


def test_whole_gas_is_measured_and_thinned_gas_is_left_to_the_host(random):
    gas = with_finder(shock_tube(3))
    thinned = gas.take((gas.mach > 0) | (random.random(len(gas)) < 0.05))
    assert in_layer(gas, find(gas).mach) > 2.8
    for each, source in ((gas, "host"), (thinned, "auto"), (gas.take(gas.mach > 0), "auto")):
        assert in_layer(each, find(each, shocks=ShockSettings(source)).mach) == pytest.approx(2)
    with pytest.raises(VirgoError, match="is thinned"):
        find(replace(thinned, mach=None, normal=None))


def test_a_run_keeps_its_source(tmp_path):
    gas = with_finder(shock_tube(3))
    with Pipeline(run=tmp_path, box_size=TUBE) as pipeline:
        pipeline.output_fronts(0, 0, gas.take(slice(0)))
        pipeline.output_fronts(1, 1, replace(gas, velocity=None))
    with Pipeline(run=tmp_path, box_size=TUBE) as pipeline:
        assert pipeline.output_fronts(2, 2, gas).mach.max() == pytest.approx(2)
    assert open_run(tmp_path).summary["shocks"].tolist() == ["", "host", "host"]
    with pytest.raises(VirgoError, match="whose shocks are the host's"):
        Pipeline(run=tmp_path, box_size=TUBE, settings=Settings(shocks=ShockSettings("gas")))


def test_classify_follows_the_front_without_normals():
    with Pipeline(box_size=TUBE) as pipeline:
        assert not pipeline.classify(0, shock_tube(3)).mach.any()
        for time in (0, 1):
            pipeline.refresh(time, shock_tube(3, place=3 * time))
        gas = shock_tube(3, place=4.5)
        labels = pipeline.classify(1.5, gas)
    away = abs(gas.position[:, 0] - 4.5)
    assert labels.mach[away < 1.5] == pytest.approx(3, rel=0.1)
    assert set(labels.shock_id[away < 1.5]) == {0}
    assert not labels.mach[away > 7].any()
