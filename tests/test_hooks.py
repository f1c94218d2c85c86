"""The C interface, in real hosts."""

import sys

import numpy as np
import pytest
from commands import PROGRAMS, ROOT, config, exported, run

from virgo_inline import Forest, Pipeline, Settings, open_run, open_snapshot
from virgo_inline.settings import UnitSettings

pytestmark = pytest.mark.slow

UNITS = UnitSettings(3.085678e21, 1.989e43, 1e5, hubble=1, comoving=False)


@pytest.fixture(scope="module")
def careful_host(tmp_path_factory):
    host = tmp_path_factory.mktemp("careful") / "host"
    run("mpicc", "-fopenmp", PROGRAMS / "careful_host.c", "-o", host, *config(), "-lm")
    return host


def test_errors_are_statuses_and_the_host_is_left_as_it_was(tmp_path, careful_host, model):
    assert run(careful_host, model, ranks=2, cwd=tmp_path).stdout.count("all is well") == 2


@pytest.mark.parametrize("variable", ["VIRGO_PYTHON", "VIRGO_LIBPYTHON"])
def test_a_host_goes_on_without_python(tmp_path, careful_host, variable):
    result = run(careful_host, ranks=2, cwd=tmp_path, **{variable: "/absent"})
    assert result.stdout.count("/absent") == 2


def test_one_variable_switches_it_off(tmp_path, careful_host):
    result = run(careful_host, ranks=2, cwd=tmp_path, VIRGO_INLINE_OFF="1", VIRGO_PYTHON="/absent")
    assert result.stdout.count("switched off") == 2
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("build", [[], ["HDF5="]], ids=["HDF5 if found", "format 2"])
def test_hooks_python_and_command_line_agree(tmp_path, build):
    host = tmp_path / "host"
    run("make", "-C", ROOT / "bindings/example", f"HOST={host}", *build)
    (tmp_path / "dump.toml").write_text("[debug]\ndump = 'dump'")
    options = (
        "--settings",
        "dump.toml",
        "--side",
        64,
        "--outputs",
        4,
        "--snapshots",
        "snapshots",
        "--run",
        "hooks",
    )
    printed = run(host, *options, ranks=3, cwd=tmp_path).stdout.rpartition("Output 3")[2]
    fronts = open_run(tmp_path / "hooks").fronts
    power = np.bincount(fronts["output"], fronts["proton_power_erg_s"])
    injected = float(printed.split()[-2])
    assert injected == pytest.approx(np.trapezoid(power) * 3.085678e16, rel=0.1)
    assert all(f"blast {name}" in printed for name in "ABC")

    snapshots = sorted(tmp_path.glob("snapshots/*"))
    run("virgo-inline", "label", *snapshots, "-o", tmp_path / "command", ranks=2)
    for name in ("command", "python"):
        run("virgo-inline", "halos", *snapshots, "--finder", "fof", "-o", tmp_path / name, ranks=2)
    with Pipeline(run=tmp_path / "python", box_size=1000) as pipeline:
        for snapshot in map(open_snapshot, snapshots):
            pipeline.output_fronts(snapshot.number, snapshot.time, snapshot.read())
    run(
        "virgo-inline",
        "replay",
        tmp_path / "dump",
        "-o",
        tmp_path / "replay",
        ranks=4 if build else 1,
    )
    for name in ("command", "python", "replay"):
        assert exported(tmp_path / name, Settings(units=UNITS)) == exported(tmp_path / "hooks")
    assert len(Forest.read(tmp_path / "hooks").mergers()) == 1


def test_no_call_inside_a_host_imports_anything_heavy(tmp_path, model):
    heavy = {"h5py", "sklearn", "gpytorch", "matplotlib", "offline_training"}
    for words, unwanted in (([], heavy | {"torch"}), ([model], heavy)):
        result = run(sys.executable, PROGRAMS / "light_host.py", *words, cwd=tmp_path)
        assert not unwanted & set(result.stdout.split())


def test_a_host_compiled_against_the_first_release_still_runs(tmp_path, model):
    earlier, host = f"-I{ROOT / 'tests/stored/include_1'}", tmp_path / "host"
    run("mpicc", "-fopenmp", earlier, PROGRAMS / "careful_host.c", "-o", host, *config(), "-lm")
    assert run(host, model, ranks=2, cwd=tmp_path).stdout.count("all is well") == 2
