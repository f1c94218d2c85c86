"""Run commands as users do, on real ranks, and never wait for ever."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import h5py

from virgo_inline import open_run
from virgo_inline.export.folder import export_run

ROOT = Path(__file__).parent.parent
PROGRAMS = ROOT / "tests" / "programs"
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(ROOT / "tests"),
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE": "1",  # ranks that wait then sleep
    "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT": "64",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMP_NUM_THREADS": "1",
}


def run(*words, ranks=None, fails=False, cwd=None, timeout=300, **variables):
    """The finished process, whose status is checked."""
    launcher = ["mpiexec", "-n", str(ranks)] if ranks else []
    with subprocess.Popen(
        [*launcher, *map(str, words)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=cwd,
        env=ENVIRONMENT | variables,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)
            raise
    assert bool(process.returncode) == fails, output + errors
    return subprocess.CompletedProcess(words, process.returncode, output, errors)


def config(*options):
    """The words that `virgo-inline config` prints."""
    return shlex.split(run("virgo-inline", "config", *options).stdout)


def refusal(*words, **options):
    """The one message of a command that must fail."""
    errors = run(*words, fails=True, **options).stderr
    assert "Traceback" not in errors
    (message,) = [line for line in errors.splitlines() if ": error: " in line]
    return message


def exported(run_folder, settings=None):
    """Export a run, and return each file's contents by name."""
    folder = run_folder.with_name(f"{run_folder.name}_export")
    export_run(open_run(run_folder, settings), folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def exported_labels(run_folder, number):
    """An output's particle IDs and their fronts."""
    exported(run_folder)
    with h5py.File(f"{run_folder}_export/shocks_{number:03d}.hdf5") as file:
        return file["PartType0/ParticleIDs"][:], file["PartType0/ShockID"][:]
