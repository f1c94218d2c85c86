"""The C interface, in real hosts."""

import re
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
    options = "--settings dump.toml --side 24 --outputs 4 --snapshots snapshots --run hooks"
    run(host, *options.split(), "--no-injection", ranks=3, cwd=tmp_path)

    snapshots = sorted(tmp_path.glob("snapshots/*"))
    run("virgo-inline", "label", *snapshots, "-o", tmp_path / "command", ranks=2)
    for name in ("command", "python"):
        run("virgo-inline", "halos", *snapshots, "--finder", "fof", "-o", tmp_path / name, ranks=2)
    with Pipeline(run=tmp_path / "python", box_size=4000) as pipeline:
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
    assert len(Forest.read(tmp_path / "hooks").mergers()) == 2


@pytest.mark.parametrize("model", [[], ["--model", ROOT / "tests/stored/model_2"]])
def test_the_example_injects_what_the_catalogue_says_and_conserves_energy(
    tmp_path, example_snapshots, model
):
    host = example_snapshots[0].with_name("host")
    printed = run(
        host, "--side", 24, "--outputs", 4, "--run", "run", *model, ranks=2, cwd=tmp_path
    ).stdout
    injected, off = np.array(
        re.findall(r"rays (\S+) erg; the total is off by (\S+)", printed), float
    ).T
    assert (abs(off) < 0.15 * injected).all()
    fronts = open_run(tmp_path / "run").fronts
    power = np.bincount(fronts["output"], fronts["proton_power_erg_s"])
    expected = np.trapezoid(power, np.unique(fronts["time"])) * 3.085678e16
    assert 0.5 < (injected[-1] - injected[0]) / expected < 1.5


def test_no_call_inside_a_host_imports_anything_heavy(tmp_path, model):
    heavy = {"h5py", "sklearn", "gpytorch", "matplotlib", "offline_training"}
    for words, unwanted in (([], heavy | {"torch"}), ([model], heavy)):
        result = run(sys.executable, PROGRAMS / "light_host.py", *words, cwd=tmp_path)
        assert not unwanted & set(result.stdout.split())


def test_a_host_compiled_against_the_first_release_still_runs(tmp_path, model):
    earlier, host = f"-I{ROOT / 'tests/stored/include_1'}", tmp_path / "host"
    run("mpicc", "-fopenmp", earlier, PROGRAMS / "careful_host.c", "-o", host, *config(), "-lm")
    assert run(host, model, ranks=2, cwd=tmp_path).stdout.count("all is well") == 2
