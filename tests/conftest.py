import os
from pathlib import Path

import numpy as np
import pytest
from commands import ROOT, run
from hypothesis import settings
from made_up import blasts, write_hdf5
from made_up_relics import write_relics

os.environ["OMP_NUM_THREADS"] = "1"  # threads that wait by spinning crawl on a busy machine

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    """Real simulation output, which is not part of the project."""
    if "VIRGO_TEST_DATA" not in os.environ:
        pytest.skip("VIRGO_TEST_DATA names no folder of real data")
    return Path(os.environ["VIRGO_TEST_DATA"])


@pytest.fixture(scope="session")
def snapshots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snapshots")
    return [write_hdf5(folder / f"snap_{n:03d}.hdf5", blasts(n)[0], time=n) for n in range(4)]


@pytest.fixture(scope="session")
def model(snapshots, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    run("virgo-train", snapshots[0], "-o", folder)
    return folder


@pytest.fixture(scope="session")
def double_relic(tmp_path_factory):
    return write_relics(tmp_path_factory.mktemp("relics") / "<b>run")


@pytest.fixture(scope="session")
def example_snapshots(tmp_path_factory):
    """Three outputs of the example host's SPH run, in format 2."""
    folder = tmp_path_factory.mktemp("example")
    run("make", "-C", ROOT / "bindings/example", f"HOST={folder}/host", "HDF5=")
    run("./host", "--snapshots", ".", "--outputs", 3, "--side", 24, cwd=folder)
    return sorted(folder.glob("snap_*"))
