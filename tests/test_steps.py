"""Between outputs: when a refresh is due, what active gas gets, and restarts from a state."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from commands import PROGRAMS, ROOT, exported, run
from made_up import blasts, ids_of
from made_up_gas import TUBE, gas_at, lattice, shock_tube

from virgo_inline import CosmicRaySettings, Pipeline, Settings, VirgoError, open_run


@pytest.mark.parametrize("speed", [0.5, 4])
def test_a_refresh_is_due_once_the_front_has_moved_a_smoothing_length(speed):
    with Pipeline(box_size=TUBE) as pipeline:
        assert pipeline.refresh_is_due(0)
        for time in (0, 1 / speed, 2 / speed):
            pipeline.refresh(time, shock_tube(3, place=speed * time))
            assert not pipeline.refresh_is_due(time)
        assert not pipeline.refresh_is_due(3.2 / speed)
        assert pipeline.refresh_is_due(5 / speed)


def test_a_refresh_is_due_soon_while_a_shock_grows():
    with Pipeline(box_size=TUBE) as pipeline:
        pipeline.refresh(0, shock_tube(2))
        pipeline.refresh(0.01, shock_tube(3))
        assert pipeline.refresh_is_due(0.02)


def test_without_shocks_a_refresh_is_due_once_gas_has_been_compressed():
    gas = gas_at(lattice(12, 12, 12))
    with Pipeline(box_size=12) as pipeline:
        pipeline.refresh(0, gas)
        pipeline.classify(1, replace(gas, velocity_divergence=-0.1 * gas.density))
        assert [pipeline.refresh_is_due(time) for time in (9, 11)] == [False, True]


def test_between_refreshes_the_obliquity_and_star_formation_count():
    gas = shock_tube(3)
    field = np.column_stack([np.ones(len(gas)), gas.density, np.zeros(len(gas))])  # 45° upstream
    gas = replace(gas, magnetic_field=field)
    with Pipeline(box_size=TUBE) as pipeline:
        pipeline.refresh(0, gas)
        labels = pipeline.classify(0, gas)
        assert not pipeline.classify(0, replace(gas, star_formation_rate=gas.mass)).mach.any()
    core = abs(gas.position[:, 0]) < 1
    assert labels.obliquity[core].mean() == pytest.approx(np.pi / 4, abs=0.05)
    assert labels.compression[core] == pytest.approx(3, rel=0.05)
    assert labels.momentum_slope[core] == pytest.approx(4.5, rel=0.05)


def test_a_share_of_the_kinetic_flux_is_handed_over_as_one_of_the_heat():
    gas, efficiency = blasts(0)[0], {}
    for share_of in ("dissipated", "kinetic"):
        settings = Settings(cosmic_rays=CosmicRaySettings(share_of=share_of))
        with Pipeline(box_size=60, settings=settings) as pipeline:
            labels = pipeline.refresh(0, gas)
        efficiency[share_of] = labels.proton_efficiency[abs(labels.mach - 3) < 0.02]
    assert len(efficiency["kinetic"]) > 10
    assert efficiency["kinetic"] / efficiency["dissipated"] == pytest.approx(1 / 0.3173, rel=0.02)


@pytest.mark.slow
def test_a_restart_between_outputs_gives_what_an_unbroken_run_gives(tmp_path):
    words = sys.executable, PROGRAMS / "restarted.py"
    unbroken = run(*words, "whole", cwd=tmp_path).stdout
    assert run(*words, "broken", ranks=2, cwd=tmp_path).stdout == unbroken
    again = run(*words, "broken", "restart", ranks=3, cwd=tmp_path).stdout
    assert again.count("\n") == 4
    assert unbroken.endswith(again)
    run("virgo-inline", "replay", "broken_dump", "-o", "replayed", cwd=tmp_path)
    for name in ("broken", "replayed"):
        assert exported(tmp_path / name) == exported(tmp_path / "whole")
    assert len(open_run(tmp_path / "whole").fronts) == 5


def test_the_last_three_states_are_kept_and_a_wrong_one_is_refused(tmp_path):
    (tmp_path / "state_notes").mkdir()
    with Pipeline(box_size=60) as pipeline:
        for time in range(5):
            pipeline.save_state(tmp_path, time)
        pipeline.load_state(tmp_path, 2)
        with pytest.raises(VirgoError, match=r"no state of time 1\.0, only of 4\.0, 3\.0, 2\.0"):
            pipeline.load_state(tmp_path, 1)
    assert len(list(tmp_path.iterdir())) == 4
    with Pipeline(box_size=70) as pipeline, pytest.raises(VirgoError, match="whose box differs"):
        pipeline.load_state(tmp_path, 4)


def test_a_stored_state_of_format_1():
    gas, truth = blasts(1.5)
    with Pipeline(box_size=60) as pipeline:
        pipeline.load_state(ROOT / "tests/stored/state_1", 1.25)
        assert ids_of(truth, pipeline.classify(1.5, gas).shock_id) == {0: 0, 1: 1}
