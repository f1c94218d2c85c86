"""Other ways to install, and other ways to build a host."""

import shutil
import site
import sys
from pathlib import Path

import pytest
from commands import ENVIRONMENT, PROGRAMS, ROOT, config, refusal, run

from virgo_inline import open_run

pytestmark = pytest.mark.slow

HOST_OPTIONS = "--side", 24, "--outputs", 1, "--run", "run"


def program(name):
    return shutil.which(name, path=ENVIRONMENT["PATH"]) or pytest.skip(f"{name} is not installed")


@pytest.mark.parametrize("ending", ["", ".openmpi"], ids=["the default MPI", "Open MPI"])
@pytest.mark.parametrize("tool", ["make", "cmake"])
def test_a_host_builds_under_either_mpi(tmp_path, tool, ending):
    compiler, launcher = program(f"mpicc{ending}"), program(f"mpiexec{ending}")
    example = ROOT / "bindings/example"
    if tool == "make":
        run("make", "-C", example, f"HOST={tmp_path}/host", f"MPICC={compiler}")
    else:
        values = f"-DEXAMPLE={example}", f"-DMPI_C_COMPILER={compiler}"
        place = f"-Dvirgo_inline_DIR={config('--cmake-dir')[0]}"
        run(program("cmake"), PROGRAMS / "cmake_host", *values, place, cwd=tmp_path)
        run("cmake", "--build", tmp_path)
    run(launcher, "-n", 2, tmp_path / "host", *HOST_OPTIONS, cwd=tmp_path)
    assert open_run(tmp_path / "run").record(0)["ranks"] == 2
    assert len(open_run(tmp_path / "run").fronts) == 2


def test_the_fortran_module(tmp_path):
    compiler, launcher = program("mpifort.openmpi"), program("mpiexec.openmpi")
    run(
        compiler, *config("--fortran"), PROGRAMS / "host.f90", "-o", "host", *config(), cwd=tmp_path
    )
    run(launcher, "-n", 2, "./host", cwd=tmp_path)
    result = open_run(tmp_path / "run")
    assert result.fronts["area_kpc2"] == pytest.approx([256], rel=0.1)
    assert result.forest.halos["particles"].tolist() == [2048, 2048]


def test_the_main_job_from_a_wheel_built_from_a_git_url(tmp_path, snapshots):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    pip = sys.executable, "-m", "pip", "--disable-pip-version-check"
    run(*pip, "wheel", "--no-deps", f"git+{ROOT.as_uri()}", cwd=tmp_path)
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "other venv")
    scripts = tmp_path / "other venv/bin"
    run(*pip, "--python", scripts / "python", "install", "--no-deps", *tmp_path.glob("*.whl"))
    # The dependencies are borrowed, and come after the new installation.
    packages = next(tmp_path.glob("*/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    there = {"cwd": tmp_path, "PATH": f"{scripts}:{ENVIRONMENT['PATH']}"}
    there["LD_LIBRARY_PATH"] = f"{sys.prefix}/lib"  # for the mpich wheel
    assert str(packages) in run("virgo-inline", "doctor", **there).stdout
    run("virgo-train", snapshots[0], "-o", "model", **there)
    run("make", "-C", ROOT / "bindings/example", f"HOST={tmp_path}/host", **there)
    run("./host", *HOST_OPTIONS, "--model", "model", ranks=2, **there)
    run("virgo-inline", "report", "run", "-o", "report.html", **there)
    assert "Output 0: 2 fronts" in (tmp_path / "report.html").read_text()


def test_doctor_finds_faults(tmp_path):
    (tmp_path / "file").touch()
    variables = {"VIRGO_LIBPYTHON": "/absent", "NUMBA_CACHE_DIR": f"{tmp_path}/file/cache"}
    assert refusal("virgo-inline", "doctor", **variables).endswith("in: C hooks, kernels")


def test_doctor_finds_two_mpis_mixed(tmp_path):
    if not Path(sys.executable).with_name("mpiexec").exists():
        pytest.skip("the mpich wheel is not installed")
    (tmp_path / "mpiexec").symlink_to(program("mpiexec.openmpi"))
    assert refusal("virgo-inline", "doctor", PATH=f"{tmp_path}:{ENVIRONMENT['PATH']}").endswith(
        "in: MPI"
    )
