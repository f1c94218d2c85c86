"""A run knows its input, and guesses nothing about it."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
from commands import ROOT, exported
from made_up import blasts, clumps, small_blast, write_dat, write_hdf5

from virgo_inline import (
    FrontSettings,
    HaloSettings,
    InputSettings,
    Members,
    Pipeline,
    Settings,
    UnitSettings,
    VirgoError,
    open_run,
    open_snapshot,
)
from virgo_inline.series import label_snapshots

KPC = UnitSettings(3.085678e21, 1.989e43, 1e5, hubble=1, comoving=True)


@pytest.mark.parametrize("field", ["id", "position", "normal", "mach", "smoothing_length", "time"])
def test_a_rerun_names_what_has_changed(tmp_path, field):
    gas, path = small_blast(0), tmp_path / "snap_000.hdf5"
    for _ in range(2):
        label_snapshots([write_hdf5(path, gas)], tmp_path / "run")
    if field == "time":
        write_hdf5(path, gas, time=0.5)
    else:
        write_hdf5(path, replace(gas, **{field: getattr(gas, field) + 1}))
    with pytest.raises(VirgoError, match=f"is not what output 0 .* another {field}"):
        label_snapshots([path], tmp_path / "run")


def test_an_outputs_number_is_no_scale_factor(tmp_path):
    paths = [write_dat(tmp_path / "snap_250", small_blast(0))]
    label_snapshots(paths, tmp_path / "run")
    assert "extent_kpc" not in open_run(tmp_path / "run", Settings(units=KPC)).fronts.dtype.names
    with pytest.raises(VirgoError, match=r"give input\.times"):
        label_snapshots(paths, tmp_path / "other", settings=Settings(units=KPC))
    settings = Settings(units=KPC, input=InputSettings(times=(0.5,)))
    label_snapshots(paths, tmp_path / "other", settings=settings)
    fronts = open_run(tmp_path / "other").fronts
    assert fronts["extent_kpc"] == pytest.approx(fronts["extent"] / 2)


def test_a_last_time_just_under_1_is_comoving_too(tmp_path):
    paths = []
    for number, (time, redshift) in enumerate([(0.5, 1), (0.99999994, 0)]):
        paths.append(write_hdf5(tmp_path / f"snap_{number}.hdf5", small_blast(0), time))
        with h5py.File(paths[-1], "r+") as file:
            file["Header"].attrs["Redshift"] = redshift
    label_snapshots(paths, tmp_path / "run", settings=Settings(units=replace(KPC, comoving=None)))
    fronts = open_run(tmp_path / "run").fronts
    assert fronts["extent_kpc"] == pytest.approx(fronts["extent"] * [0.5, 1])


def test_a_frozen_model_in_another_box():
    settings = Settings(FrontSettings(frozen=True, engine="numpy"))
    with pytest.raises(VirgoError, match="was trained in a box"):
        Pipeline(model=ROOT / "tests/stored/model_1", settings=settings)


@pytest.mark.slow
def test_a_frozen_model_in_other_units(model):
    gas, settings = blasts(0)[0], Settings(FrontSettings(frozen=True, engine="numpy"))
    small = replace(gas, position=gas.position / 1e3, smoothing_length=gas.smoothing_length / 1e3)
    with (
        Pipeline(model=model, box_size=60, settings=settings) as pipeline,
        pytest.raises(VirgoError, match="in one unit"),
    ):
        pipeline.refresh(0, small)


@pytest.mark.parametrize(
    "header",
    [{"NumFilesPerSnapshot": 4}, {"NumPart_Total_HighWord": [7, 0]}],
    ids=["joined", "stray"],
)
def test_headers_as_tools_leave_them(tmp_path, header):
    gas = small_blast(0)
    with h5py.File(path := write_hdf5(tmp_path / "snap_000.hdf5", gas), "r+") as file:
        file["Header"].attrs.update(header)
    assert np.array_equal(open_snapshot(path).read().id, gas.id)


@pytest.mark.parametrize("name", ["Time", "BoxSize", "NumPart_ThisFile"])
def test_text_in_place_of_a_headers_number(tmp_path, name):
    with h5py.File(path := write_hdf5(tmp_path / "snap_000.hdf5", small_blast(0)), "r+") as file:
        file["Header"].attrs[name] = "none"
    with pytest.raises(VirgoError, match=r"snap_000\.hdf5"):
        open_snapshot(path)


def test_a_snapshot_without_gas_is_named(tmp_path):
    with h5py.File(path := write_hdf5(tmp_path / "snap_000.hdf5", small_blast(0)), "r+") as file:
        count = len(file["PartType0/ParticleIDs"])
        file.move("PartType0", "PartType1")
        file["Header"].attrs.update(NumPart_ThisFile=[0, count], NumPart_Total=[0, count])
    with pytest.raises(VirgoError, match="has no gas"):
        label_snapshots([path], tmp_path / "run")


def test_an_unknown_header_is_not_passed_over(tmp_path):
    np.savetxt(tmp_path / "a.txt", np.ones((3, 8)), header="pos0 pos1 pos2 n0 n1 n2 hsml mach")
    with pytest.raises(VirgoError, match=r"a\.txt"):
        open_snapshot(tmp_path / "a.txt").read()


def test_an_open_run_is_not_folded_into_a_box():
    gas = small_blast(0)
    with Pipeline(box_size=45) as pipeline, pytest.raises(VirgoError, match="is it periodic"):
        pipeline.refresh(0, replace(gas, position=gas.position - 30))


def test_an_obliquity_in_degrees():
    gas = small_blast(0)
    with Pipeline() as pipeline, pytest.raises(VirgoError, match="obliquity"):
        pipeline.refresh(0, replace(gas, obliquity=np.full(len(gas), 82.0)))


def test_a_member_without_a_position(tmp_path):
    members = replace(clumps(0), group=np.zeros(400, int))
    members.position[7] = np.nan
    with Pipeline(run=tmp_path / "run") as pipeline, pytest.raises(VirgoError, match="particle 7"):
        pipeline.output_halos(0, 0, members)


@pytest.mark.parametrize("way", [1, -1])
def test_reversed_normals_are_named(tmp_path, caplog, way):
    with Pipeline(run=tmp_path / "run", box_size=60) as pipeline:
        for time in range(2):
            gas = small_blast(time)
            pipeline.output_fronts(time, time, replace(gas, normal=way * gas.normal))
    assert ("against their normals" in caplog.text) == (way < 0)


@pytest.mark.parametrize(("kind", "links"), [(0, 1), (1, 0)])
def test_only_gas_has_generations(tmp_path, kind, links):
    ids, zeros = np.arange(1, 31, dtype="u4"), np.zeros(30, int)
    with Pipeline(run=tmp_path / "run") as pipeline:
        pipeline.output_halos(0, 0, Members(ids, zeros, type=zeros))
        pipeline.output_halos(1, 1, Members(ids + np.uint32(2**30), zeros, type=zeros + kind))
    assert len(open_run(tmp_path / "run").forest.rules) == links


def test_repeated_ids_all_count(tmp_path):
    with Pipeline(run=tmp_path / "run") as pipeline:
        pipeline.output_halos(0, 0, Members(np.arange(40) // 2, np.zeros(40, int)))
    assert open_run(tmp_path / "run").forest.halos["particles"].tolist() == [40]


def test_ahfs_layout_has_no_link_over_a_gap(tmp_path):
    with Pipeline(run=tmp_path / "run") as pipeline:
        for number, group in enumerate([0, -1, 0]):
            pipeline.output_halos(number, number, Members(np.arange(40), np.full(40, group)))
    files = exported(tmp_path / "run")
    assert len(files["progenitors.csv"].splitlines()) == 2
    assert all(line.startswith(b"#") for line in files["snap_002.AHF_mtree"].splitlines())


def test_settings_take_numpys_numbers():
    settings = HaloSettings(min_size=np.int64(32), linking_length=np.float32(0.25))
    assert (type(settings.min_size), settings.linking_length) == (int, 0.25)
