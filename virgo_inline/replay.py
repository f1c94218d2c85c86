"""Make a host's dumped calls again, on any number of ranks."""

from __future__ import annotations

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import AnyPath, VirgoError, about
from .inputs.gas import Gas
from .inputs.labels import Labels
from .inputs.members import Members
from .pipeline import Pipeline
from .progress import doing
from .settings import Settings, UnitSettings
from .storage import read_json
from .store.dump import COPIES, FORMAT, MANIFEST, VERSION
from .store.folder import Output
from .toml import fill

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

log = logging.getLogger("virgo_inline")


def replay(dump: AnyPath, run: AnyPath, comm: Intracomm | None = None) -> None:
    """Make the calls of each job in turn. As a host would, go on after one fails. Collective."""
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
                    with pipeline.ranks.together(), about(folder), doing(folder.name):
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
        pipeline.load_model(folder / COPIES[name])
        return
    if name == "load_state":
        pipeline.load_state(folder, Output(folder / COPIES[name]).record()["time"])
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
