"""Radio powers against reference values, and models that change when a run is read."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from commands import ROOT, exported
from hypothesis import given
from hypothesis import strategies as st
from made_up import small_blast
from made_up_gas import COSMOLOGY, KPC, MASS_UNIT, SPACING, TUBE, in_cosmos, ratios, shock_tube
from made_up_relics import DENSITY, OPENINGS, SOUND_SPEED, UNITS, radius, relics, write_relics

from virgo_inline import CosmicRaySettings, Pipeline, RadioSettings, Settings, VirgoError, open_run
from virgo_inline.physics import radio

POWER = "radio_power_1400mhz_w_hz"


def power(mach, temperature=7, field=1, redshift=0, frequency=1.4e9, area=1, electrons=1e-4):
    mach = np.array(mach, float)
    at_l_band = radio.radio_power(area, mach, electrons, temperature, field, redshift, 0.05)
    return radio.at_frequency(at_l_band, radio.spectral_index(mach), frequency)


@pytest.mark.parametrize(
    ("state", "index", "expected"),
    [
        ((1.5, 7, 1, 0, 1.4e9), 2.6, 3.040e15),
        ((2, 7, 1, 0, 1.4e9), 1.6667, 1.168e22),
        ((2.5, 7, 1, 0, 1.4e9), 1.3810, 1.830e24),
        ((3, 7, 1, 0, 1.4e9), 1.25, 1.859e25),
        ((3, 7, 1, 0, 1.44e8), 1.25, 3.191e26),
        ((3, 3, 5, 0.2, 1.4e9), 1.25, 3.138e25),
        ((5, 7, 1, 0, 1.4e9), 1.0833, 2.565e26),
        ((10, 1, 0.1, 1, 1.44e8), 1.0202, 1.516e23),
    ],
)
def test_reference_powers(state, index, expected):
    assert power(*state) == pytest.approx(expected, rel=1e-3)
    assert radio.spectral_index(np.array(state[0], float)) == pytest.approx(index, abs=1e-4)


@given(st.floats(1e-4, 100), st.floats(1e-3, 30))
def test_power_rises_with_the_mach_number_and_stays_finite(temperature, field):
    powers = power([1, 1.49, 1.5, 2, 3, 10, 1e6], temperature, field)
    assert powers[:2].tolist() == [0, 0]
    assert (np.diff(powers[1:-1]) > 0).all() and 0 < powers[-1] < np.inf


def by_hand(mach, area, density, sound_speed, field=None, redshift=0):
    """From Mpc², g/cm³ and km/s upstream, for the default efficiency."""
    compression, heating = ratios(mach)
    electrons = density * compression * 0.88 / 1.6726e-24
    temperature = heating * 0.6 * 0.588 * 938272 * (sound_speed / 299792.5) ** 2
    field = field or 0.8 * np.sqrt(electrons / 1e-4)
    return 0.01 * power(mach, temperature, field, redshift, 1.4e9, area, electrons)


def test_a_double_relic(double_relic):
    run, size = open_run(double_relic), radius(0.2)
    found = np.sort(run.relics[run.relics["output"] == 3], order="radio_mach")
    for relic, (mach, opening) in zip(found, OPENINGS.items(), strict=True):
        area = 2 * np.pi * (size / 1000) ** 2 * (1 - np.cos(opening))
        expected = by_hand(mach, area, DENSITY * MASS_UNIT / KPC**3, SOUND_SPEED)
        assert relic[POWER] == pytest.approx(expected, rel=0.2)
        assert relic["radio_mach"] == pytest.approx(mach, rel=0.03)
        assert relic["spectral_index"] == pytest.approx((mach**2 + 1) / (mach**2 - 1), abs=0.02)
        assert relic["lls_kpc"] == pytest.approx(2 * size * np.sin(opening), rel=0.1)
        assert relic["distance_kpc"] == pytest.approx(size, rel=0.02)
        assert relic["projected_distance_kpc"][0] < 0.6 * size < relic["projected_distance_kpc"][2]
        assert relic["time_since_merger_gyr"] == pytest.approx(0.978 * size / mach / 800, rel=0.05)
        assert relic["time_since_joining_gyr"] == pytest.approx(0.2 * 0.978, rel=0.01)
    assert found["partner"].tolist() == found["shock_id"][::-1].tolist()
    assert found["host_mass_msun"] == pytest.approx([7e14, 7e14])
    assert run.fronts["speed_km_s"][-2:] == pytest.approx([2000, 2000], rel=0.05)
    assert run.radio_power(3, 1.4e9).sum() == pytest.approx(found[POWER].sum())
    assert run.summary[POWER][-1] == pytest.approx(found[POWER].sum())


def test_other_radio_settings_at_export(tmp_path, double_relic):
    (tmp_path / "a.toml").write_text("[Radio]\nefficiency = 0.005\nfrequencies = [4.8505e9]")
    files, before = exported(double_relic, tmp_path / "a.toml"), open_run(double_relic).fronts[-1]
    for name in ("fronts.csv", "relics.csv"):
        *_, row = csv.DictReader(files[name].decode().splitlines())
        assert float(row[POWER]) == pytest.approx(10 * before[POWER])
        higher = 10 * before[POWER] * (4.8505 / 1.4) ** -before["spectral_index"]
        assert float(row["radio_power_4850p5mhz_w_hz"]) == pytest.approx(higher, rel=0.01)
    for name in (POWER, "dissipated_power_erg_s", "upstream_temperature_k"):
        assert f'Name="{name}"'.encode() in files["fronts_003.vtp"]


def test_a_run_remembers_its_radio_settings(tmp_path):
    write_relics(tmp_path / "run", radio=RadioSettings(0.05, "constant", field_microgauss=3))
    (tmp_path / "a.toml").write_text("[radio]\nmagnetic_field = 'constant'")
    for settings, field in ((None, 3), (tmp_path / "a.toml", 1)):
        run = open_run(tmp_path / "run", settings)
        assert set(run.surface(3)["magnetic_field_ug"]) == {field}
        assert set(run.summary["radio_efficiency"]) == {0.05}


@pytest.fixture(scope="module")
def magnetised(tmp_path_factory):
    """A Mach 3 shock at redshift 1, whose field of 1e-6 across it is compressed threefold."""
    folder, gas = tmp_path_factory.mktemp("field") / "run", shock_tube(3)
    gas = in_cosmos(replace(gas, magnetic_field=np.outer(gas.density, (0, 1e-6, 0))), 0.5)
    box, settings = np.multiply(TUBE, SPACING), Settings(units=COSMOLOGY)
    with Pipeline(run=folder, box_size=box, settings=settings) as pipeline:
        pipeline.output_fronts(0, 0.5, gas)
    return folder


def test_the_runs_own_field_in_a_comoving_run(magnetised):
    run = open_run(magnetised, Settings(radio=RadioSettings(field_unit="gauss")))
    assert run.surface(0)["magnetic_field_ug"] == pytest.approx(3, rel=0.05)
    (front,), side = run.fronts, TUBE[1] * SPACING * 0.5 / 0.7 / 1000
    density = MASS_UNIT / (SPACING * KPC) ** 3 * 0.7**2 * 8
    assert front["mach"] == pytest.approx(3, rel=0.05)  # which alone leaves the power open by 40%
    expected = by_hand(front["mach"], side**2, density, 300, 3, 1)
    assert front[POWER] == pytest.approx(expected, rel=0.15)
    assert (front["redshift"], front["age_gyr"]) == pytest.approx((1, 5.75), rel=0.01)
    arepo = open_run(magnetised, Settings(radio=RadioSettings(field_unit="arepo")))
    assert arepo.surface(0)["magnetic_field_ug"] == pytest.approx(3 * 2.6e-6 * 2.8, rel=0.05)


def test_a_fields_unit_is_never_guessed(magnetised, double_relic):
    run = open_run(magnetised)
    assert len(run.fronts) and "radio.field_unit" in run.lacking()[0]
    assert run.summary["radio_field"][0].startswith("0.8 uG")
    for folder, cause in ((magnetised, "field_unit"), (double_relic, "no magnetic field")):
        with pytest.raises(VirgoError, match=cause):
            exported(folder, Settings(radio=RadioSettings(magnetic_field="own")))


def test_without_units_there_is_no_radio(tmp_path):
    with Pipeline(run=tmp_path / "run", box_size=60) as pipeline:
        pipeline.output_fronts(0, 0, small_blast(0))
    assert "relics.csv" not in exported(tmp_path / "run")
    with pytest.raises(VirgoError, match=r"without units\.length_in_cm"):
        open_run(tmp_path / "run").radio_power(0, 1.4e9)


def test_stored_runs_shine_where_they_kept_enough(tmp_path):
    first, second = (
        shutil.copytree(ROOT / f"tests/stored/run_{n}", tmp_path / f"{n}") for n in (1, 2)
    )
    settings = Settings(units=UNITS, cosmic_rays=CosmicRaySettings("constant"))
    assert b"radio" not in exported(first, settings)["fronts.csv"]
    (front,) = open_run(second, replace(settings, units=COSMOLOGY)).fronts
    assert front[POWER] > 0
    assert front["proton_power_erg_s"] == pytest.approx(front["dissipated_power_erg_s"] / 2)


def halved(mach, ratio, obliquity):
    return 0 * mach + 0.5, 0 * mach + 0.25


@pytest.mark.parametrize(
    "model",
    [
        CosmicRaySettings("ryu_2019"),
        CosmicRaySettings("kang_2024", share_of="kinetic", obliquity=False),
        CosmicRaySettings(function="test_radio:halved"),
    ],
)
def test_another_cosmic_ray_model_gives_what_labelling_again_would(tmp_path, random, model):
    gas = relics(0.2)
    ratio, angle = random.uniform(0, [0.1, 1.5], (len(gas), 2)).T
    gas = replace(gas, pressure_ratio=ratio, obliquity=angle)
    wanted = Settings(units=UNITS, cosmic_rays=model)
    for name, settings in (("first", Settings(units=UNITS)), ("again", wanted)):
        with Pipeline(run=tmp_path / name, box_size=6000, settings=settings) as pipeline:
            pipeline.output_fronts(0, 0, gas)
    changed, again = open_run(tmp_path / "first", wanted), open_run(tmp_path / "again")
    for kind in ("proton", "electron"):
        efficiency, name = f"{kind}_efficiency", f"{kind}_power_erg_s"
        assert changed.labels(0)[efficiency] == pytest.approx(again.labels(0)[efficiency])
        assert changed.fronts[name] == pytest.approx(again.fronts[name], rel=0.005)
        assert changed.surface(0)[name].sum() == pytest.approx(again.summary[name][0], rel=0.005)
    assert changed.summary["efficiency_model"] == again.summary["efficiency_model"]


def test_the_adiabatic_index_cannot_change(double_relic):
    with pytest.raises(VirgoError, match="label it again"):
        open_run(double_relic, Settings(cosmic_rays=CosmicRaySettings(adiabatic_index=1.4)))
