"""Keep a host's calls, and make them again on any number of ranks.

A dump has a folder for each job, and in that one for each call, in which each rank has a file.
"""

from __future__ import annotations

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import AnyPath, VirgoError, about, explain
from .fields import FIELDS
from .gas import Gas
from .halos.members import Members
from .labels import Labels
from .parallel.ranks import Ranks
from .settings import DebugSettings, Settings, UnitSettings
from .storage import read_json, staged, write_json
from .toml import fill

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

FORMAT, VERSION, MANIFEST = "virgo_inline dump", 2, "job.json"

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
            if name == "load_model" and self._ranks.rank == 0:
                shutil.copytree(arguments["model"], folder / "model")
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


def replay(dump: AnyPath, run: AnyPath, comm: Intracomm | None = None) -> None:
    """Make the calls of each job in turn. As a host would, go on after one fails. Collective."""
    from .pipeline import Pipeline

    jobs, failures = sorted(Path(dump).glob(f"job_*/{MANIFEST}")), 0
    if not jobs:
        raise VirgoError(f"{dump}: is not a dump: it has no job_*/{MANIFEST}")
    for job in (path.parent for path in jobs):
        with about(job):
            facts = read_json(job / MANIFEST, FORMAT, VERSION)
        model, settings = (
            job / "model" if (job / "model").is_dir() else None,
            fill(Settings, facts["settings"]),
        )
        with Pipeline(
            comm, model=model, run=run, box_size=facts["box"], settings=settings
        ) as pipeline:
            for folder in sorted(job.glob("[0-9]*")):
                try:
                    with pipeline.ranks.together(), about(folder):
                        _call(pipeline, folder, facts["ranks"])
                except VirgoError as error:
                    failures += 1
                    if pipeline.ranks.rank == 0:
                        log.warning("%s", error)
    if failures:
        raise VirgoError(f"{dump}: {failures} of its calls failed")


def _call(pipeline: Any, folder: Path, host_ranks: int) -> None:
    name, ranks = folder.name[9:].partition("classify")[0] or "classify", pipeline.ranks
    paths = sorted(folder.glob("[0-9]*.npz"))
    if name != "classify" and len(paths) != host_ranks:
        raise VirgoError(f"has the files of {len(paths)} of {host_ranks} ranks")
    if name == "load_model":
        pipeline.load_model(folder / "model")
        return
    parts = [dict(np.load(path)) for path in paths[ranks.rank :: ranks.size] or paths[:1]]
    filled = [part for part in parts if len(part["id"])] or parts
    rows = slice(None if ranks.rank < len(paths) else 0)
    fields: dict[str, Any] = {
        key: np.concatenate([part[key] for part in filled])[rows] if values.ndim else values.item()
        for key, values in filled[0].items()
    }
    arguments = [fields.pop(key) for key in ("number", "time") if key in fields]
    if name == "output_halos":
        pipeline.output_halos(*arguments, Members(**fields))
    else:
        units = UnitSettings(**json.loads(fields.pop("units", "{}")))
        getattr(pipeline, name)(*arguments, Gas(**fields, units=units), Labels.wanted())
