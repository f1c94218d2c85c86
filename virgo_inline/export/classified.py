"""Apply a model alone to snapshots, and write its labels as an export has them."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import h5py
import numpy as np

from ..errors import AnyPath, VirgoError, about_input
from ..fields import BY_MODEL
from ..inputs.gas import unsigned
from ..inputs.particle_types import GAS
from ..parallel.ranks import Ranks
from ..pipeline import Pipeline
from ..progress import doing
from ..readers.order import Numbered
from ..readers.snapshot import Snapshot
from ..series import gas_series
from ..settings import Settings
from ..shocks.gradients import GRADIENTS
from ..tables import table
from .fronts import DATASETS
from .targets import export_folder

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

MODEL_DATASETS = DATASETS | {
    "shock_probability": "ShockProbability",
    "mach_uncertainty": "MachUncertainty",
}

CHUNK = 2**20  # particles labelled at a time, so that memory follows the shocked ones

log = logging.getLogger("virgo_inline")


def classify_snapshots(
    paths: Sequence[AnyPath],
    model: AnyPath,
    folder: AnyPath,
    settings: Settings,
    comm: Intracomm | None = None,
) -> None:
    """Write `shocks_NNN.hdf5` for each snapshot, of its shocked particles. Collective."""
    # The strength model needs no PyTorch, and the fronts' classifier plays no part.
    settings = replace(settings, fronts=replace(settings.fronts, engine="numpy", frozen=False))
    series, settings = gas_series(paths, settings, comm)
    with Pipeline(comm, model=model, box_size=series[0].source.box, settings=settings) as pipeline:
        ranks = pipeline.ranks
        with ranks.together(), ExitStack() as stack:
            for each in series:
                _require_fields(each.source, model, pipeline.model_needs)
            draft = stack.enter_context(export_folder(folder)) if ranks.rank == 0 else Path()
            for each in series:
                with about_input(each.source.path), doing(f"output {each.number}"):
                    rows = _labels(pipeline, each)
                _write(draft / f"shocks_{each.number:03d}.hdf5", each, rows, ranks)


def _require_fields(snapshot: Snapshot, model: AnyPath, needs: Sequence[str]) -> None:
    if not needs:
        raise VirgoError(
            f"{model}: gives no Mach numbers, as it has not learnt from whole gas; train it on "
            "that, or apply its fronts' classifier with `label --frozen`"
        )
    if not snapshot.has_whole_gas:
        raise VirgoError(f"{snapshot.path}: lacks the fields of whole gas, which {model} needs")
    snapshot.require(GAS, [name for name in needs if name in BY_MODEL and name not in GRADIENTS])


def _labels(pipeline: Pipeline, each: Numbered[Snapshot]) -> np.ndarray:
    gas = each.source.read(pipeline.ranks.rank, pipeline.ranks.size)
    gas = pipeline.with_gradients(each.time, gas)
    parts = []
    for start in range(0, max(len(gas), 1), CHUNK):
        labels = pipeline.classify(each.time, part := gas.take(slice(start, start + CHUNK)))
        columns = {"id": unsigned(part.id)} | labels.columns
        parts.append(table(**{name: columns[name][labels.mach > 0] for name in MODEL_DATASETS}))
    return np.concatenate(parts)


def _write(path: Path, each: Numbered[Snapshot], rows: np.ndarray, ranks: Ranks) -> None:
    """In the snapshot's order. Rank 0 takes one rank's rows at a time."""
    counts = ranks.counts(len(rows))
    with ExitStack() as stack:
        if ranks.rank == 0:
            file = stack.enter_context(h5py.File(path, "w", locking="best-effort"))
            file.create_group("Header").attrs.update(Time=each.time, BoxSize=each.source.box)
            for column, name in MODEL_DATASETS.items():
                file.create_dataset(
                    f"PartType0/{name}", (counts.sum(), *rows[column].shape[1:]), rows[column].dtype
                )
            log.info("output %d: %d particles are in shocks", each.number, counts.sum())
        for rank, start in enumerate(counts.cumsum() - counts):
            if len(arrived := ranks.gather(rows[: len(rows) * (rank == ranks.rank)])):
                for column, name in MODEL_DATASETS.items():
                    file[f"PartType0/{name}"][start : start + len(arrived)] = arrived[column]
