"""Nothing is replaced but our own earlier output, and a call checks before it changes anything."""

import resource
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from commands import ENVIRONMENT, PROGRAMS, exported, refusal, run
from made_up import clumps, small_blast, write_hdf5

from virgo_inline import Labels, Pipeline, VirgoError, open_run
from virgo_inline.export.folder import export_run
from virgo_inline.storage import UNFINISHED


@pytest.fixture
def folder(tmp_path):
    with Pipeline(run=tmp_path / "run", box_size=60) as pipeline:
        for time in range(3):
            pipeline.output_fronts(time, time, small_blast(time))
            pipeline.output_halos(time, time, clumps(time))
    return tmp_path / "run"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["report", "rules"])
def test_a_file_replaces_only_its_own_kind(tmp_path, folder, command):
    words = "virgo-inline", command, folder, "-o"
    snapshot = write_hdf5(tmp_path / "snap_000.hdf5", small_blast(0))
    (tmp_path / "link").symlink_to(snapshot)
    before = contents(tmp_path)
    assert "no earlier output" in refusal(*words, tmp_path / "link")
    assert "in the run folder" in refusal(*words, folder / "run.json")
    assert contents(tmp_path) == before
    (tmp_path / "latest").symlink_to("result")
    for _ in range(2):
        run(*words, tmp_path / "latest")
    assert (tmp_path / "latest").is_symlink()
    assert run(*words, "/dev/stdout").stdout[:40] == (tmp_path / "result").read_text()[:40] != ""


def test_an_export_replaces_an_earlier_one_whole_and_nothing_else(tmp_path, folder):
    target = tmp_path / "export"
    export_run(open_run(folder), target)
    (target / "notes.txt").write_text("mine")
    with Pipeline(run=tmp_path / "short", box_size=60) as pipeline:
        pipeline.output_fronts(0, 0, small_blast(0))
    export_run(open_run(tmp_path / "short"), target)
    assert {path.name for path in target.iterdir()} == {"notes.txt", *exported(tmp_path / "short")}
    (target / "halos.csv").write_text("my,own\n")
    before = contents(tmp_path)
    with pytest.raises(VirgoError, match=r"halos\.csv that no export wrote"):
        export_run(open_run(folder), target)
    with pytest.raises(VirgoError, match="in the run folder"):
        export_run(open_run(folder), folder / "fronts")
    assert contents(tmp_path) == before


def test_a_killed_exports_draft_is_cleared(tmp_path, folder):
    dead = run("bash", "-c", "echo $$").stdout.strip()
    (draft := tmp_path / f".export.{dead}{UNFINISHED}").mkdir()
    export_run(open_run(folder), tmp_path / "export")
    assert not draft.exists()


def test_labels_that_cannot_be_written_change_nothing(tmp_path):
    gas = small_blast(0)
    read_only = np.zeros(len(gas), "i4")
    read_only.flags.writeable = False
    with Pipeline(run=tmp_path / "run", box_size=60) as pipeline:
        for shock_id in (read_only, np.zeros(len(gas), "u4")):
            with pytest.raises(VirgoError, match="shock_id"):
                pipeline.output_fronts(0, 0, gas, Labels.wanted(shock_id=shock_id))
        assert not list(tmp_path.glob("run/fronts/*"))
        assert pipeline.output_fronts(0, 0, gas).shock_id.max() == 0


def test_an_id_that_does_not_fit_the_hosts_field():
    labels = Labels.wanted(shock_id=np.array([40_000]))
    with pytest.raises(VirgoError, match="40000, which does not fit int16"):
        labels.completed(Labels.wanted(shock_id=np.zeros(1, "i2")), dict)


def test_a_closed_pipeline_writes_nothing(folder):
    with Pipeline(run=folder, box_size=60) as pipeline:
        before = contents(folder)
    with pytest.raises(VirgoError, match="closed"):
        pipeline.output_halos(3, 3, clumps(3))
    assert contents(folder).keys() <= before.keys()


@pytest.mark.slow
def test_tables_in_several_files_read_as_one(tmp_path, folder):
    run("python", PROGRAMS / "small_parts.py", tmp_path / "parts", ranks=3)
    assert list(tmp_path.glob("parts/fronts/*/particles.2.npy"))
    with Pipeline(run=tmp_path / "parts", box_size=60) as pipeline:
        pipeline.output_fronts(2, 2, small_blast(2))
        pipeline.output_halos(2, 2, clumps(2))
    assert exported(tmp_path / "parts") == exported(folder)


@pytest.mark.slow
def test_more_outputs_than_open_files(tmp_path):
    gas, members = small_blast(0), clumps(0)
    with Pipeline(run=tmp_path / "run", box_size=60) as pipeline:
        for number in range(100):
            pipeline.output_fronts(number, number, gas)
            pipeline.output_halos(number, number, members)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, limits[1]))
    try:
        for command in ("export", "report"):
            run("virgo-inline", command, tmp_path / "run", "-o", tmp_path / command)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert len((tmp_path / "export/fronts.csv").read_text().splitlines()) == 101


@pytest.mark.slow
def test_a_reader_that_leaves_early_is_no_error(folder):
    command = ["bash", "-c", 'virgo-inline tree "$0" --halo 0 | true', folder]
    assert not subprocess.run(command, env=ENVIRONMENT, capture_output=True, timeout=60).stderr


@pytest.mark.slow
def test_repeated_ids_give_the_same_on_any_ranks(tmp_path):
    gas = small_blast(0)
    snapshot = write_hdf5(tmp_path / "snap_000.hdf5", replace(gas, id=gas.id % 7))
    for ranks in (1, 3):
        run("virgo-inline", "label", snapshot, "-o", tmp_path / f"{ranks}", ranks=ranks)
    assert exported(tmp_path / "1") == exported(tmp_path / "3")
    assert len(open_run(tmp_path / "3").fronts) == 1
