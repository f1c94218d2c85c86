"""From one snapshot to a model folder."""

from __future__ import annotations

from dataclasses import asdict, replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from virgo_inline.errors import AnyPath, VirgoError, about_input
from virgo_inline.models.folder import typical_hsml
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.readers.snapshot import Snapshot, open_snapshot
from virgo_inline.series import read_for
from virgo_inline.settings import Settings
from virgo_inline.shocks.source import ShockSource

from .export import check_target, write_model
from .settings import TrainSettings
from .subset import Subset
from .surface_labeler import label_by_surface

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


def train(
    snapshot: AnyPath,
    model: AnyPath,
    settings: TrainSettings | None = None,
    *,
    runtime: Settings | None = None,
    comm: Intracomm | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Label a snapshot, train both classifiers and write the model folder. Collective.

    Returns what `model.json` records: the fronts, test accuracies and settings.
    """
    options = settings or TrainSettings()
    with Ranks(comm) as ranks:
        ranks.from_first(lambda: _check(model, options, overwrite))
        source = ranks.from_first(lambda: open_snapshot(snapshot, runtime))
        subset = label_subset(source, options, runtime or Settings(), ranks)
        return ranks.from_first(lambda: _finish(source, subset, model, options, overwrite))


def _check(model: AnyPath, settings: TrainSettings, overwrite: bool) -> None:
    check_target(model, overwrite)
    if settings.device != "cpu":
        from .fitting import check_device

        check_device(settings.device)


def label_subset(
    source: Snapshot, settings: TrainSettings, runtime: Settings, ranks: Ranks
) -> Subset:
    """Read the snapshot, and label a subset of it on rank 0. Collective."""
    shocks, time = ShockSource(runtime, source.box, ranks), source.time or 0.0
    with about_input(source.path), ranks.together():
        _, gas, origin = shocks.detect(read_for(shocks.name, source, ranks), time)
        if not ranks.offset(len(gas))[1]:
            raise VirgoError(
                f"has no shocked gas to train on: "
                f"none of its {source.count()} gas particles is in a shock"
            )
        if settings.labeler == "surface":
            subset = label_by_surface(
                gas, origin.frame, source.box, settings, runtime.linking, ranks
            )
        else:
            from .kernel_labeler import label_by_kernel  # scikit-learn takes a second to load

            with threadpool_limits(1):
                subset = label_by_kernel(gas, source.box, settings, ranks)
        unit = origin.units.length_in_cm / (origin.units.hubble or 1)
        return replace(subset, hsml=typical_hsml(gas, ranks), length_in_cm=unit or None)


def _finish(
    source: Snapshot, subset: Subset, path: AnyPath, settings: TrainSettings, overwrite: bool
) -> dict[str, Any]:
    from .classifiers import train_classifiers  # PyTorch loads on rank 0 alone
    from .pictures import step_pictures

    arrays, scores = train_classifiers(subset, source.box, settings)
    sizes = np.bincount(subset.front + 1)
    facts = {
        "written_by": version("virgo-inline"),
        "fronts": len(sizes) - 1,
        "time": source.time,
        "box": source.box.tolist(),
        "units": "those of the snapshot",
        "smoothing_length": subset.hsml,
        "length_in_cm": subset.length_in_cm,
        "subset_particles": sizes.tolist(),
        **scores,
        "settings": asdict(settings),
    }
    write_model(path, arrays, facts, overwrite, step_pictures(subset, arrays))
    return facts
