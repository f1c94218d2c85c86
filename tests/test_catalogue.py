"""Fronts whose area, Mach number and power are known."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from commands import run
from made_up import cap, scene, sheet, write_hdf5

from virgo_inline import Pipeline, Settings, open_run, open_snapshot
from virgo_inline.settings import UnitSettings

LAYERS = {"thin": {}, "thick": {"thickness": 0.8, "density": 150}}
UNITS = UnitSettings(3.085678e21, 1.989e43, 1e5, hubble=0.7, comoving=False)


def catalogued(folder, gas, time=0.0, box=0, **options):
    with Pipeline(run=folder, box_size=box, **options) as pipeline:
        labels = pipeline.output_fronts(0, time, gas)
    return open_run(folder), labels


def smeared(random, depth, **layer):
    """A flat front of Mach 4, whose measured values are right only in the core of its layer."""
    gas = sheet(random, 0, (20, 20), mach=4, **layer)
    core = np.exp(-((gas.position[:, 2] / depth) ** 4))
    mach = 1 + (gas.mach - 1) * core
    density = 1e-8 * (1 + 2 * (1 - core) * (gas.position[:, 2] < 0))
    return replace(
        gas, id=np.arange(len(gas)), mach=mach, shock_speed=250 * mach, upstream_density=density
    )


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("size", [7, 14])
@pytest.mark.parametrize("shape", ["plane", "sphere", "cap"])
def test_area_and_mach_number(tmp_path, random, shape, size, layer):
    make, arguments, area = {
        "plane": (sheet, [(2 * size, 2 * size)], 4 * size**2),
        "sphere": (cap, [size], 4 * np.pi * size**2),
        "cap": (cap, [2 * size, (0, 0, 1), 0.7], 8 * np.pi * size**2 * (1 - np.cos(0.7))),
    }[shape]
    gas, _ = scene(random, make(random, 30, *arguments, **LAYERS[layer]))
    result, _ = catalogued(tmp_path, gas)
    (front,) = result.fronts
    assert (front["area"], front["mach"]) == pytest.approx((area, 3), rel=0.07)
    curvature = {"plane": 0, "sphere": 1 / size, "cap": 0.5 / size}[shape]
    assert 1 / front["curvature_radius"] == pytest.approx(curvature, abs=0.005)
    assert front["thickness"] == pytest.approx(
        12**0.5 * LAYERS[layer].get("thickness", 0.3), rel=0.1
    )
    bins = result.mach_bins
    assert bins["area"][bins["shock_id"] == 0].sum() == pytest.approx(front["area"])


def test_centre_and_extent_across_the_corner_of_a_box(tmp_path, random):
    gas, _ = scene(random, cap(random, (1, 59, 30), 8))
    (front,) = catalogued(tmp_path, gas, box=60)[0].fronts
    assert front["centre"] == pytest.approx([1, 59, 30], abs=0.2)
    assert front["extent"] == pytest.approx(16, rel=0.05)
    assert not (front["is_small"] or front["is_sharply_curved"] or front["is_sparse"])


@pytest.mark.parametrize(("depth", "layer"), [(0.4, "thin"), (0.9, "thick")])
@pytest.mark.parametrize("scale", [None, 0.5])
def test_power_of_an_analytic_front(tmp_path, random, depth, layer, scale):
    gas, units = smeared(random, depth, **LAYERS[layer]), replace(UNITS, comoving=bool(scale))
    result, labels = catalogued(tmp_path, gas, 0.5, settings=Settings(units=units))
    (front,), scale = result.fronts, scale or 1
    side, speed = 20 * 3.085678e21 * scale / 0.7, 1e8 / scale
    density = 1e-8 * 1.989e43 / 3.085678e21**3 * 0.7**2 / scale**3
    kinetic = density * speed**3 / 2 * side**2
    assert gas.mach.mean() < 3.4
    assert front["mach"] == pytest.approx(4, rel=0.05)
    assert front["area_kpc2"] == pytest.approx((20 * scale / 0.7) ** 2, rel=0.07)
    assert front["kinetic_power_erg_s"] == pytest.approx(kinetic, rel=0.15)
    assert front["dissipated_power_erg_s"] == pytest.approx(0.4059 * kinetic, rel=0.15)
    on_front = labels.shock_id == 0
    assert np.quantile(abs(labels.mach[on_front] - 4), 0.95) < 0.25
    assert np.quantile(labels.normal[on_front, 2], 0.05) > 0.998


@pytest.mark.slow
def test_unknown_units_are_left_out_and_can_be_given_later(tmp_path, random):
    snapshot = write_hdf5(tmp_path / "snap", smeared(random, 0.4), box=0)
    run("virgo-inline", "label", snapshot, "-o", tmp_path / "run")
    export = "virgo-inline", "export", tmp_path / "run", "-o", tmp_path / "out"
    assert "radio_power_1400mhz_w_hz without units.length_in_cm" in run(*export).stderr
    assert "erg" not in (tmp_path / "out/fronts.csv").read_text()
    (tmp_path / "units.toml").write_text(
        "[units]\nlength_in_cm = 1\nmass_in_g = 1\nvelocity_in_cm_per_s = 1\n"
        "hubble = 1\ncomoving = false"
    )
    log = run(*export, "--settings", tmp_path / "units.toml").stderr
    assert all(line.endswith("so far)") for line in log.splitlines())
    (row,) = csv.DictReader((tmp_path / "out/fronts.csv").read_text().splitlines())
    assert float(row["kinetic_power_erg_s"]) == pytest.approx(1e-8 * 1e9 / 2 * 400, rel=0.15)


def test_the_share_of_dissipation_that_is_rejected(tmp_path, random):
    gas, truth = scene(random, sheet(random, -20, (20, 20)))
    same = np.ones(len(gas))
    gas = replace(gas, mach=3 * same, shock_speed=same, upstream_density=same)
    result, _ = catalogued(tmp_path, gas)
    assert result.summary["rejected_dissipation"] == pytest.approx([np.mean(truth < 0)], abs=0.01)


def test_speed_and_a_fading_mach_number_between_refreshes(tmp_path, random):
    def at(time):
        return scene(random, cap(random, 30, 8 + 2 * time, mach=1 + 4 * 0.7**time))[0]

    with Pipeline(run=tmp_path) as pipeline:
        for time in range(3):
            pipeline.output_fronts(time, time, at(time))
        labels = pipeline.classify(2.8, at(2.8))
    assert np.median(labels.mach[labels.shock_id == 0]) == pytest.approx(1 + 4 * 0.7**2.8, rel=0.03)
    assert open_run(tmp_path).fronts["speed"] == pytest.approx(
        [np.nan, 2, 2], rel=0.05, nan_ok=True
    )


@pytest.mark.slow
@pytest.mark.parametrize("number", [0, 1])
def test_real_blast_waves_have_the_area_of_their_shells(tmp_path, data, number):
    gas = open_snapshot(data / f"hydro/blasts/snap_00{number}.hdf5").read()
    result, labels = catalogued(tmp_path, gas, box=1)
    assert len(result.fronts) == 6
    for front in result.fronts:
        away = (
            gas.position[labels.shock_id == front["shock_id"]] - front["centre"] + 0.5
        ) % 1 - 0.5
        radius = np.median(np.linalg.norm(away, axis=1))
        assert front["area"] == pytest.approx(4 * np.pi * radius**2, rel=0.1)
