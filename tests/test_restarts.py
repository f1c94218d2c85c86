"""Jobs that are killed, jobs that run long, and folders of earlier releases."""

import os
import shutil
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from commands import PROGRAMS, ROOT, exported, run
from made_up import blasts, clumps, ids_of, small_blast
from made_up_gas import COSMOLOGY, SPACING, TUBE, in_cosmos, shock_tube
from programs.killed import job

from virgo_inline import Members, Pipeline, Settings, open_run
from virgo_inline.settings import FrontSettings
from virgo_inline.store.folder import KINDS, finished_outputs

KILLS_ON_RANKS = int(os.getenv("VIRGO_TEST_KILLS", "6"))  # each takes two seconds to start


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The export of a run that nothing disturbs, and how long that takes."""
    job(tmp_path_factory.mktemp("warm"))
    folder, started = tmp_path_factory.mktemp("unbroken") / "run", time.perf_counter()
    job(folder)
    seconds = time.perf_counter() - started
    return exported(folder), seconds


def assert_whole(folder):
    for kind in KINDS:
        outputs = finished_outputs(folder, kind)
        assert [output.number for output in outputs] == list(range(len(outputs)))
        for output in outputs:
            assert output.record()["time"] == output.number
            assert len([output.table(path.stem) for path in output.path.glob("*.npy")]) >= 4


@pytest.mark.slow
def test_killed_a_hundred_times(tmp_path, random, unbroken):
    expected, seconds = unbroken
    for trial in range(20):
        folder = tmp_path / f"{trial}"
        for delay in random.uniform(0, seconds / 2, 5):
            with warnings.catch_warnings(action="ignore"):
                child = os.fork()
            if not child:
                try:
                    job(folder, delay)
                    time.sleep(60)
                finally:
                    os._exit(1)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -9
            assert_whole(folder)
        job(folder)
        assert exported(folder) == expected


@pytest.mark.slow
@pytest.mark.timeout(60 + 20 * KILLS_ON_RANKS)
def test_killed_on_ever_other_ranks(tmp_path, random, unbroken):
    expected, seconds = unbroken
    for trial in range(KILLS_ON_RANKS // 3):
        words = sys.executable, PROGRAMS / "killed.py", tmp_path / f"{trial}"
        for ranks in random.permutation([2, 2, 3]):
            run(*words, random.uniform(0, 3 * seconds), ranks=ranks, fails=True)
            assert_whole(words[-1])
        run(*words, ranks=3)
        assert exported(words[-1]) == expected


@pytest.mark.slow
def test_memory_does_not_grow_over_500_outputs(tmp_path):
    resident = []
    with Pipeline(run=tmp_path, box_size=60) as pipeline:
        for number in range(500):
            pipeline.output_fronts(number, number, small_blast(number))
            pipeline.output_halos(number, number, clumps(number % 4))
            resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096)
    assert np.median(resident[-50:]) - np.median(resident[50:100]) < 2e6


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("options", [{}, {"engine": "numpy"}, {"classifier": "knn"}])
def test_a_stored_model_of_format_1(options):
    settings, (gas, truth) = Settings(FrontSettings(frozen=True, **options)), blasts(0)
    with Pipeline(model=ROOT / "tests/stored/model_1", box_size=60, settings=settings) as pipeline:
        assert ids_of(truth, pipeline.classify(0, gas).shock_id) == {0: 0, 1: 1}


def test_a_stored_run_of_format_1_opens_and_goes_on(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/run_1", tmp_path / "run")
    before = exported(folder)
    with Pipeline(run=folder, box_size=60) as pipeline:
        pipeline.output_fronts(2, 2, small_blast(2))
        pipeline.output_halos(2, 2, clumps(2))
    result = open_run(folder)
    assert exported(folder)["fronts.csv"].startswith(before["fronts.csv"])
    assert result.fronts["shock_id"].tolist() == [0, 0, 0]
    assert result.fronts["area"] == pytest.approx(4 * np.pi * np.array([4, 4.5, 5]) ** 2, rel=0.1)
    assert result.forest.mergers()["mass_ratio"] == pytest.approx([0.6], abs=0.02)
    assert np.isnan(result.labels(1)["mach"]).all()  # which that format did not keep
    assert np.median(result.labels(2)["mach"]) == pytest.approx(3, rel=0.05)
    assert result.summary["shocks"].tolist() == ["host"] * 3


def test_a_stored_run_of_format_2_opens_and_goes_on(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/run_2", tmp_path / "run")
    before, settings = exported(folder), Settings(units=COSMOLOGY)
    with Pipeline(run=folder, box_size=np.multiply(TUBE, SPACING), settings=settings) as pipeline:
        pipeline.output_fronts(1, 0.51, in_cosmos(shock_tube(2, place=1), 0.51))
        pipeline.output_halos(1, 0.51, Members(np.arange(60), np.zeros(60, int)))
    result = open_run(folder)
    assert result.forest.mergers()["mass_ratio"].tolist() == [1]
    assert exported(folder)["fronts.csv"].startswith(before["fronts.csv"])
    assert result.fronts["shock_id"].tolist() == [0, 0]
    assert result.fronts["speed"][1] == pytest.approx(SPACING / 0.01, rel=0.1)
    assert np.median(result.labels(0)["upstream_temperature"]) == pytest.approx(3.85e6, rel=0.1)
