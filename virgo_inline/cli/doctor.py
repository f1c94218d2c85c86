"""`virgo-inline doctor`: find the usual faults before a job does."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable

from ..errors import VirgoError, explain, last_line
from ..parallel.world import world
from . import config

MPI_QUESTION = (
    "from virgo_inline.parallel.world import world; comm = world(); "
    "from mpi4py import MPI; size = comm.allreduce(1); "
    "comm.rank or print(size, MPI.get_vendor()[0])"
)


def examine() -> None:
    """Print a line for each check, and fail if any does."""
    if world() is not None:
        raise VirgoError("run doctor without mpiexec; it starts its own")
    faults = []
    for name, check in CHECKS.items():
        try:
            print(f"ok     {name}: {check()}", flush=True)
        except Exception as error:
            print(f"FAULT  {name}: {explain(error)}", flush=True)
            faults.append(name)
    if faults:
        raise VirgoError(f"found faults in: {', '.join(faults)}")


def _hooks() -> str:
    library = os.getenv("VIRGO_LIBPYTHON") or config.libpython()
    if not os.access(library, os.R_OK):
        raise VirgoError(f"{library}: there is no such shared libpython")
    ctypes.CDLL(str(config.native() / "libvirgo_inline.so"))
    return f"{sys.executable} with {library}"


def _mpi() -> str:
    launcher, compiler = shutil.which("mpiexec"), shutil.which("mpicc")
    if not launcher:
        return "no mpiexec on PATH, so commands run as one rank"
    # A check of two processes is no reason for Open MPI's guards on root and on free cores.
    allowed = dict.fromkeys(
        [
            "OMPI_ALLOW_RUN_AS_ROOT",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
            "OMPI_MCA_rmaps_base_oversubscribe",
        ],
        "1",
    )
    ranks = _output([launcher, "-n", "2", sys.executable, "-c", MPI_QUESTION], os.environ | allowed)
    said = last_line(ranks.stderr)
    if not (found := re.match(r"2 (.+)", ranks.stdout)):
        raise VirgoError(
            f"{launcher} cannot start two ranks of the MPI that mpi4py loads. If two MPIs are "
            f"mixed, load one only, or `pip uninstall mpich`. It said: {said}"
        )
    if compiler:
        macros = _output([compiler, "-E", "-dM", "-include", "mpi.h", "-x", "c", os.devnull]).stdout
        if "MPI_VERSION" in macros and ("OPEN_MPI" in macros) != (found[1] == "Open MPI"):
            raise VirgoError(f"two MPIs are mixed: {launcher} is {found[1]}, and {compiler} is not")
    return f"{found[1]}, started by {launcher}"


def _output(
    words: list[str], variables: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=variables, timeout=60
    )


def _kernels() -> str:
    from ..fronts.stage import warm_up as fronts
    from ..geometry.groups import _connect
    from ..halos.stage import warm_up as halos
    from ..models.classifiers import warm_up as models
    from ..models.strength import warm_up as strength
    from ..readers.ahf import warm_up as readers
    from ..shocks.finder import warm_up as shocks
    from ..shocks.gradients import warm_up as gradients

    folder, wanted = _connect.stats.cache_path, os.getenv("NUMBA_CACHE_DIR")  # type: ignore[attr-defined]
    if folder is None or not folder.startswith(os.path.abspath(wanted or "/")):  # noqa: PTH100
        raise VirgoError(
            f"the cache {wanted or 'folder'} cannot be written, so every job compiles anew; "
            "set NUMBA_CACHE_DIR to a folder that all nodes see"
        )
    tempfile.TemporaryFile(dir=folder).close()
    for warm_up in (shocks, fronts, halos, models, strength, gradients, readers):
        warm_up()
    return f"compiled, and cached like {folder}"


def _torch() -> str:
    import torch

    return f"version {torch.__version__}"


CHECKS: dict[str, Callable[[], str]] = {
    "C hooks": _hooks,
    "MPI": _mpi,
    "kernels": _kernels,
    "PyTorch": _torch,
}
