"""Whole gas of real SPH runs, against known answers and the entropy that it gained."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
from commands import exported, run

from virgo_inline import Pipeline, Settings, open_run, open_snapshot
from virgo_inline.physics.injection import Injection
from virgo_inline.physics.jumps import dissipated_share
from virgo_inline.series import label_snapshots
from virgo_inline.settings import CosmicRaySettings, InputSettings, ShockSettings, UnitSettings

pytestmark = pytest.mark.slow

ERG_PER_SECOND = 6.446e36  # the runs' unit of power


@pytest.mark.parametrize(
    ("mach", "low", "high"), [(1.5, 1.455, 1.545), (3, 2.91, 3.09), (10, 8.7, 10.5)]
)
def test_colliding_flows(tmp_path, data, mach, low, high):
    settings = Settings(
        input=InputSettings(box_size=(4000, 1000, 1000)), units=UnitSettings(1, 1, 1)
    )
    label_snapshots([data / f"gas/collisions/mach_{mach}"], tmp_path, settings=settings)
    fronts, power = open_run(tmp_path).fronts, (500 * mach) ** 3 / 2 * dissipated_share(mach)
    assert fronts["area"] == pytest.approx([1e6, 1e6], rel=0.05)
    assert all(low < each < high for each in fronts["mach"])
    assert fronts["dissipated_power_erg_s"] == pytest.approx([power, power], rel=0.15)


def scores(true, heating, given):
    """The covered share of the heating, the error in ln(Mach), and the injected energy's share."""
    scored = true > 1.8
    covered, efficiency = scored & (given >= 1), Injection(CosmicRaySettings()).efficiencies
    error = np.average(abs(np.log(given[covered] / true[covered])), weights=heating[covered])
    energies = [efficiency(each[scored])[0] @ heating[scored] for each in (given, true)]
    return heating[covered].sum() / heating[scored].sum(), error, energies[0] / energies[1]


@pytest.mark.parametrize("source", ["gas", "host"])
def test_a_cluster_merger(tmp_path, data, source):
    results, settings = [], Settings(shocks=ShockSettings(source))
    with Pipeline(run=tmp_path, settings=settings) as pipeline:
        for path in sorted(data.glob("gas/cluster_merger/snap_*")):
            gas = (snapshot := open_snapshot(path)).read()
            with h5py.File(str(path).replace("snap_", "truth_")) as file:
                rows = np.argsort(file["ParticleIDs"])[np.argsort(np.argsort(gas.id))]
                true, heating = (
                    file[name][:][rows].astype(float) for name in ("MachNumber", "Heating")
                )
            labels = pipeline.output_fronts(snapshot.number, snapshot.time, gas)
            results.append(scores(true, heating, labels.mach))
            _, hosts_error, hosts_energy = scores(true, heating, gas.mach)
            assert results[-1][1] < hosts_error and results[-1][2] > hosts_energy
            assert np.mean(true[labels.mach > 2] == 1) < 0.03
            strong = [
                labels.shock_id[(labels.mach > 2.2) & (way * gas.position[:, 0] > 300)]
                for way in (1, -1)
            ]
            assert [np.median(each) for each in strong] == [0, 1]
            fronts = open_run(tmp_path).fronts
            for front in fronts[fronts["output"] == snapshot.number][: 2 * (source == "gas")]:
                heat = ERG_PER_SECOND * heating[labels.shock_id == front["shock_id"]].sum()
                assert 0.75 < front["dissipated_power_erg_s"] / heat < 1.85
    if source == "gas":
        covered, error, energy = np.median(results, axis=0)
        assert covered > 0.95 and error < 0.1 and 0.85 < energy < 1.15


def test_the_cosmic_web(tmp_path, data):
    snapshots = sorted(data.glob("gas/web/snap_*"))[:2]
    for ranks in (1, 3):
        run("virgo-inline", "label", *snapshots, "-o", tmp_path / f"{ranks}", ranks=ranks)
    assert exported(tmp_path / "1") == exported(tmp_path / "3")
    run("virgo-inline", "halos", *data.glob("gas/web/fof_*"), "-o", tmp_path / "1")
    result = open_run(tmp_path / "1")
    web = result.fronts[result.fronts["kind"] == "accretion"]
    assert web["shock_id"].tolist() == [0, 0]
    assert (web["particles"] > 0.7 * result.summary["detections"]).all()
    largest = result.accretion[result.accretion["halo"] < 5]
    assert largest["radius_r200m"] == pytest.approx([2] * 10, abs=0.7)


def test_noise_moves_few_of_the_webs_particles(data, random):
    gas = (snapshot := open_snapshot(data / "gas/web/snap_007.hdf5")).read()
    noisy = replace(gas, internal_energy=gas.internal_energy * random.lognormal(0, 0.01, len(gas)))
    first, second = (
        Pipeline(box_size=snapshot.box).refresh(snapshot.time, each).shock_id == 0
        for each in (gas, noisy)
    )
    assert (first != second).sum() < 0.04 * first.sum()
