"""Two SPH runs, against labels derived by geometric rules."""

import h5py
import numpy as np
import pytest
from commands import ROOT, exported, exported_labels, run

pytestmark = pytest.mark.slow


@pytest.fixture
def score(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    from scoring import SeriesScore

    def score(run_folder, truth_files):
        result = SeriesScore()
        for number, path in enumerate(truth_files):
            ids, found = exported_labels(run_folder, number)
            with h5py.File(path) as file:
                result.add(file["Label"][:], found[np.searchsorted(ids, file["ParticleIDs"][:])])
        return result

    return score


@pytest.mark.parametrize(("name", "worst"), [("blasts", 0.98), ("merger", 0.93)])
def test_real_runs(tmp_path, data, score, name, worst):
    snapshots, truths = (sorted(data.glob(f"hydro/{name}/{each}_*")) for each in ("snap", "truth"))
    run("virgo-train", snapshots[0], "-o", tmp_path / "model")
    label = "virgo-inline", "label", "--model", tmp_path / "model"
    for ranks in (1, 4):
        run(*label, *snapshots, "-o", tmp_path / f"{ranks}", ranks=ranks)
    assert exported(tmp_path / "1") == exported(tmp_path / "4")
    result = score(tmp_path / "4", truths)
    assert min(result.qualities) >= worst
    assert result.switches == 0
    for classifier in ("svdkl", "knn"):
        folder = tmp_path / classifier
        run(*label, snapshots[0], "--frozen", "--classifier", classifier, "-o", folder)
        assert score(folder, truths[:1]).qualities[0] >= 0.93
