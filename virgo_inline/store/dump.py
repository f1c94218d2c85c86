"""Keep a host's calls, so that they can be made again.

A dump has a folder for each job, and in that one for each call, in which each rank has a file.
"""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import AnyPath, about, explain
from ..fields import FIELDS
from ..inputs.gas import Gas
from ..inputs.members import Members
from ..parallel.ranks import Ranks
from ..settings import DebugSettings, Settings
from ..storage import staged, write_json

FORMAT, VERSION, MANIFEST = "virgo_inline dump", 2, "job.json"
COPIES = {"load_model": "model", "load_state": "state_0"}  # where a call keeps the folder it read

log = logging.getLogger("virgo_inline")


class Dump:
    """Making it is collective. Writing is not, and a failure to write only ends the dump."""

    def __init__(self, settings: Settings, box: np.ndarray, model: AnyPath | None, ranks: Ranks):
        self._ranks, self._step = ranks, 0
        self._job: Path | None = None
        if settings.debug.dump:
            self._job = ranks.from_first(lambda: _begin(settings, box, model, ranks.size))

    def write(self, name: str, particles: Any = None, **arguments: Any) -> None:
        """Keep a call. Those of `classify` sort between the collective ones around them."""
        self._step += name != "classify"
        if self._job is None:
            return
        ending = f"_{float(arguments['time']).hex()}" if name == "classify" else ""
        folder = self._job / f"{2 * self._step + bool(ending):08d}_{name}{ending}"
        with self._giving_up():
            fields = {} if particles is None else _fields_of(particles) | arguments
            folder.mkdir(exist_ok=True)
            if name in COPIES and self._ranks.rank == 0:
                shutil.copytree(arguments["source"], folder / COPIES[name])
            with staged(folder / f"{self._ranks.rank}.npz") as draft, draft.open("wb") as file:
                np.savez(file, **{key: each for key, each in fields.items() if each is not None})

    @contextmanager
    def _giving_up(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            log.warning("a call cannot be dumped: %s", explain(error))
            if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                self._job = None


def _fields_of(particles: Gas | Members) -> dict[str, Any]:
    if not isinstance(particles, Gas):
        return vars(particles)
    if particles.velocity is None and particles.mach is not None:  # the rest can play no part
        particles = particles.take(np.asarray(particles.mach) >= 1)
    columns = {name: values for name, values in particles.columns.items() if name in FIELDS}
    return columns | {"units": particles.units and json.dumps(asdict(particles.units))}


def _begin(settings: Settings, box: np.ndarray, model: AnyPath | None, size: int) -> Path:
    folder = Path(settings.debug.dump).absolute()
    with about(settings.debug.dump):
        job = folder / f"job_{len(list(folder.glob('job_*'))):04d}"
        job.mkdir(parents=True)
        if model is not None:
            shutil.copytree(model, job / "model")
        kept = asdict(replace(settings, debug=DebugSettings()))
        facts = {"box": box.tolist(), "ranks": size, "settings": kept}
        write_json(job / MANIFEST, {"format": FORMAT, "version": VERSION} | facts)
    return job
