"""Three kinds of gas, two kinds of front, and Mach numbers that depend on nothing far away."""

from dataclasses import replace

import numpy as np
import pytest
from made_up import blasts, cap, ids_of, scene, sheet, unit
from made_up_gas import COSMOLOGY

from virgo_inline import Gas, Members, Pipeline, Settings, open_run
from virgo_inline.constants import CRITICAL_DENSITY
from virgo_inline.physics.jumps import dissipated_share
from virgo_inline.settings import UnitSettings

CGS = Settings(units=UnitSettings(1, 1, 1, 1, comoving=False))


def with_flux(gas, sound_speed=1.0):
    return replace(gas, shock_speed=gas.mach * sound_speed, upstream_density=np.ones(len(gas)))


def output(folder, gas, time=0.0, settings=CGS):
    with Pipeline(run=folder, settings=settings) as pipeline:
        return pipeline.output_fronts(0, time, gas), open_run(folder)


def test_fronts_unresolved_shocks_and_clutter(tmp_path, random):
    parts = sheet(random, 10, (20, 20)), sheet(random, 45, (4, 4), mach=4, jitter=0.05)
    gas, truth = scene(random, *parts, sheet(random, (45, 10, 45), (2, 2), mach=4, jitter=0.3))
    labels, run = output(tmp_path, with_flux(gas))
    assert set(labels.shock_id[truth == 1]) == {-1}
    assert np.median(labels.mach[truth == 1]) == pytest.approx(4, rel=0.05)
    assert np.mean(labels.proton_efficiency[truth == 1] > 0.01) > 0.95
    assert np.mean(labels.mach[(truth < 0) | (truth == 2)] > 0) < 0.02
    (summary,), bins = run.summary, run.mach_bins
    assert summary["unresolved"] == np.sum((labels.mach > 0) & (labels.shock_id < 0))
    power = summary["unresolved_dissipated_power_erg_s"]
    assert power == pytest.approx(16 * 4**3 / 2 * dissipated_share(4), rel=0.2)
    assert bins["dissipated_power_erg_s"][bins["shock_id"] < 0].sum() == pytest.approx(power)


def test_a_front_whose_strength_and_layer_change_along_it(tmp_path, random):
    gas = sheet(random, 0, (60, 16), thickness=0.7, density=60)
    x, _, z = gas.position.T
    true = 1.1 + 2.9 * np.clip(x / 40 + 0.5, 0, 1)
    core = np.exp(-((z - x / 60) ** 4))  # the peak lies at another height at each end
    gas = replace(gas, id=np.arange(len(gas)), mach=1 + (true - 1) * core * (gas.mach - 1) / 2)
    labels, _ = output(tmp_path, gas)
    assert np.quantile(abs(labels.mach / true - 1)[abs(z) < 1], 0.9) < 0.07
    assert not labels.proton_efficiency[x < -15].any()


@pytest.mark.parametrize("front", [0, -1])
def test_one_wild_mach_number_changes_little(tmp_path, random, front):
    gas, truth = scene(random, sheet(random, 30, (20, 20)))
    mach = gas.mach.copy()
    mach[np.flatnonzero(truth == front)[:2]] = 1e6
    (_, plain), (_, wild) = (
        output(tmp_path / name, with_flux(each))
        for name, each in (("plain", gas), ("wild", replace(gas, mach=mach)))
    )
    for name in ("proton_power_erg_s", "dissipated_power_erg_s", "rejected_dissipation"):
        assert wild.summary[name] == pytest.approx(plain.summary[name], rel=0.05, abs=0.002)


def test_the_last_bit_of_the_input_moves_nothing():
    gas, _ = blasts(2)
    other = replace(gas, mach=np.nextafter(gas.mach, 9), normal=np.nextafter(gas.normal, 9))
    first, second = (Pipeline(box_size=60).refresh(0, each) for each in (gas, other))
    assert np.array_equal(first.shock_id, second.shock_id)
    assert second.mach == pytest.approx(first.mach, rel=0.02)


def shell_in_still_gas(time):
    """Of radius 6 + time and Mach 3, in gas that keeps its IDs and its noise."""
    random = np.random.default_rng(1)
    position = random.uniform(-10, 10, (13 * 20**3, 3))
    normal = unit(unit(position) + random.normal(0, 0.05, position.shape))
    depth, noise = (
        np.linalg.norm(position, axis=1) - 6 - time,
        random.lognormal(0, 0.1, len(normal)),
    )
    mach = (1 + 2 * noise * np.exp(-2 * depth**2)) * (abs(depth) < 1)
    return Gas(np.arange(len(mach)), position, normal, mach, np.ones(len(mach)))


@pytest.mark.parametrize(("refreshes", "speed"), [(1, 1), (40, 1), (2, 0)])
def test_speed_at_any_cadence(tmp_path, refreshes, speed):
    with Pipeline(run=tmp_path) as pipeline:
        for time in np.arange(refreshes) / refreshes:
            pipeline.refresh(time, shell_in_still_gas(speed * time))
        pipeline.output_fronts(0, 1, shell_in_still_gas(speed))
    assert open_run(tmp_path).fronts["speed"] == pytest.approx([speed], abs=0.04 * speed + 1e-6)


def test_a_short_interval_is_no_trend():
    means = []
    for times in ([0, 1], [0, 1, 1.001]):
        with Pipeline() as pipeline:
            for time in times:
                pipeline.refresh(time, shell_in_still_gas(time))
            means.append(pipeline.classify(1.9, shell_in_still_gas(1.9)).proton_efficiency.mean())
    assert means[1] == pytest.approx(means[0], rel=0.05)


def test_a_front_that_creases_stays_one(random):
    def roof(angle):
        normals = [(way * np.sin(angle), 0, np.cos(angle)) for way in (1, -1)]
        centres = [(-way * 8 * np.cos(angle), 0, 8 * np.sin(angle)) for way in (1, -1)]
        halves = (sheet(random, at, (16, 16), n) for at, n in zip(centres, normals, strict=True))
        return scene(random, *halves)

    with Pipeline() as pipeline:
        for time, angle in enumerate([0, 0.15, 0.3]):
            gas, truth = roof(angle)
            assert ids_of(truth.clip(max=0), pipeline.refresh(time, gas).shock_id) == {0: 0}


def test_smoothing_lengths_that_are_no_support_radii_are_named(tmp_path, random, caplog):
    gas, _ = scene(random, sheet(random, 0, (20, 20), density=12, thickness=0.5))
    assert not output(tmp_path / "right", gas)[1].fronts["is_sparse"].any()
    narrow = replace(gas, smoothing_length=gas.smoothing_length / 2)
    assert output(tmp_path / "narrow", narrow)[1].fronts["is_sparse"].all()
    assert caplog.text.count("not the kernel's support radius") == 1


def test_accretion_and_internal_shocks_are_not_joined(tmp_path, random):
    strengths = {-16: 30, 0: 2.5, 40: 8}  # the last is strong, but runs into a halo's hot gas
    gas, truth = scene(
        random, *(sheet(random, (x, 0, 0), (16, 16), mach=m) for x, m in strengths.items())
    )
    gas = with_flux(gas, 0.5 * np.where(truth == 0, 15, 500))
    labels, run = output(tmp_path, gas, 0.5, Settings(units=COSMOLOGY))
    ids = ids_of(truth, labels.shock_id)
    assert run.fronts["kind"][list(ids.values())].tolist() == ["accretion", "internal", "internal"]


def test_each_halos_part_of_the_accretion_web(tmp_path, random):
    centres, radii = np.array([[30.0, 30, 30], [50, 30, 30]]), np.array([12.0, 9])
    gas, _ = scene(
        random, *(cap(random, *each, mach=20) for each in zip(centres, radii, strict=True))
    )
    inside = (np.linalg.norm(gas.position[:, None] - centres, axis=2) < radii - 1).any(1)
    density = 0.3 * CRITICAL_DENSITY * COSMOLOGY.length_in_cm**3 / COSMOLOGY.mass_in_g
    mass = 4 / 3 * np.pi * 200 * density * (radii / 2) ** 3
    with Pipeline(run=tmp_path, box_size=90, settings=Settings(units=COSMOLOGY)) as pipeline:
        pipeline.output_fronts(0, 1, with_flux(gas.take(~inside), 15))
        pipeline.output_halos(
            0, 1, Members(np.arange(2), np.arange(2), position=centres, mass=mass)
        )
    (web,), parts = open_run(tmp_path).fronts, open_run(tmp_path).accretion
    assert parts[["halo", "shock_id"]].tolist() == [(0, 0), (1, 0)]
    assert parts["radius_r200m"] == pytest.approx([2, 2], rel=0.03)
    assert parts["mach"] == pytest.approx([20, 20], rel=0.05)
    assert parts["area"] == pytest.approx(4 * np.pi * radii**2, rel=0.1)
    name = "dissipated_power_erg_s"
    assert parts[name].sum() == pytest.approx(web[name], rel=0.05)
