"""The same gas, as each code writes it, gives the same physical catalogue."""

import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
from commands import PROGRAMS, config, exported, refusal, run
from made_up import write_blocks
from made_up_gas import COSMOLOGY, SIDE, SPACING, in_cosmos, shock_tube, write_as

from virgo_inline import Pipeline, Settings, VirgoError, open_run, open_snapshot
from virgo_inline.series import label_snapshots
from virgo_inline.settings import DebugSettings, InputSettings

A, BOX = 0.5, (0, SIDE * SPACING, SIDE * SPACING)
GAS = in_cosmos(shock_tube(3), A)
WITH_UNITS = ["Gadget-4", "Gadget-4 without h", "SWIFT", "GIZMO", "AREPO"]
WITHOUT_UNITS = ["OpenGadget3", "binary 2", "binary 4"]
COLUMNS = ["mach", "area_kpc2", "shock_speed_km_s", "dissipated_power_erg_s"]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    with Pipeline(run=folder, box_size=BOX, settings=Settings(units=COSMOLOGY)) as pipeline:
        pipeline.output_fronts(0, A, GAS)
    (front,) = open_run(folder).fronts
    assert front["area_kpc2"] == pytest.approx((SIDE * SPACING * A / 0.7) ** 2, rel=0.05)
    assert front["shock_speed_km_s"] == pytest.approx(900, rel=0.05)
    return front[COLUMNS].tolist()


@pytest.mark.parametrize("code", WITH_UNITS + WITHOUT_UNITS)
def test_each_codes_conventions(tmp_path, expected, code):
    path, settings = write_as(code, tmp_path / "snap_000", GAS, A, BOX), Settings()
    if code in WITHOUT_UNITS:
        settings = Settings(input=InputSettings(box_size=BOX))
        with pytest.raises(VirgoError, match=r"snap_000: .* must give units\.length_in_cm"):
            label_snapshots([path], tmp_path / "run", settings=settings)
        settings = replace(settings, units=COSMOLOGY)
    label_snapshots([path], tmp_path / "run", settings=settings)
    (front,) = open_run(tmp_path / "run").fronts
    assert front[COLUMNS].tolist() == pytest.approx(expected, rel=0.01)


def test_a_file_says_whether_it_is_periodic(tmp_path):
    for code, group, name in (("Gadget-4", "Config", "PERIODIC"), ("AREPO", "Parameters", "")):
        path = write_as(code, tmp_path / code, GAS, A, [9e4] * 3)
        assert open_snapshot(path).box.tolist() == [9e4] * 3
        with h5py.File(path, "a") as file:
            file[group].attrs.pop(name) if name else file[group].attrs.update(
                PeriodicBoundariesOn=0
            )
        assert not open_snapshot(path).box.any()


def test_p_gadget3s_upstream_density(tmp_path):
    vectors, scalars = np.ones((4, 3), "f4"), np.arange(1, 5, dtype="f4")
    blocks = {"POS": vectors, "ID": np.arange(4, dtype="u4"), "HSML": scalars, "MACH": scalars}
    counts = [4, 0, 0, 0, 0, 0]
    path = write_blocks(tmp_path / "a", blocks | {"SHNR": vectors, "RUP": scalars}, counts, counts)
    assert open_snapshot(path).read().upstream_density.tolist() == [1, 2, 3, 4]


@pytest.mark.slow
def test_a_missing_field_and_changed_gas_are_named(tmp_path):
    path = write_as("Gadget-4", tmp_path / "snap_000", GAS, A, BOX)
    for _ in range(2):
        label_snapshots([path], tmp_path / "run")
    with h5py.File(path, "a") as file:
        file["PartType0/Velocities"][5, 1] += 1
    with pytest.raises(VirgoError, match="is not what output 0"):
        label_snapshots([path], tmp_path / "run")
    with h5py.File(path, "a") as file:
        del file["PartType0/InternalEnergy"]
    assert "PartType0/InternalEnergy" in refusal(
        "virgo-inline", "label", path, "-o", tmp_path / "x"
    )


@pytest.mark.slow
def test_hooks_python_command_line_and_replay_agree(tmp_path):
    gas = GAS.apply(lambda values: values.astype("f4").astype("f8"))
    gas = replace(gas, id=GAS.id)
    snapshot = open_snapshot(write_as("Gadget-4", tmp_path / "snap_000", gas, A, BOX))
    settings = Settings(debug=DebugSettings(str(tmp_path / "dump")))
    with Pipeline(run=tmp_path / "python", box_size=BOX, settings=settings) as pipeline:
        labels = pipeline.output_fronts(0, A, snapshot.read())
    run("virgo-inline", "label", "snap_000", "--shocks", "gas", "-o", "cli", ranks=2, cwd=tmp_path)
    run("virgo-inline", "replay", "dump", "-o", "replay", cwd=tmp_path)
    names = "position", "velocity", "smoothing_length", "density", "internal_energy", "mass"
    np.column_stack([getattr(gas, name) for name in names]).tofile(tmp_path / "gas")
    run("mpicc", PROGRAMS / "gas_host.c", "-o", "host", *config(), cwd=tmp_path)
    hottest = run("./host", len(gas), BOX[1], ranks=3, cwd=tmp_path).stdout
    assert float(hottest) == pytest.approx(labels.downstream_temperature.max())
    for name in ("cli", "replay", "hooks"):
        assert exported(tmp_path / name) == exported(tmp_path / "python")


@pytest.mark.slow
def test_training_on_whole_gas(tmp_path):
    path = write_as("SWIFT", tmp_path / "snap_000", GAS, A, BOX)
    assert "Fronts: 1." in run("virgo-train", path, "-o", tmp_path / "model").stdout
    run("virgo-inline", "label", path, "--model", "model", "--frozen", "-o", "run", cwd=tmp_path)
    assert open_run(tmp_path / "run").fronts["mach"] == pytest.approx([3], rel=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [2, 5])
def test_shocks_do_not_depend_on_how_the_gas_is_spread(ranks):
    run(sys.executable, "-m", "mpi4py", PROGRAMS / "gas_layouts.py", ranks=ranks)
