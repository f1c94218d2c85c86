"""From snapshots to a model folder."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from virgo_inline.errors import AnyPath, VirgoError, about_input
from virgo_inline.geometry.threads import using_threads
from virgo_inline.inputs.gas import Detections
from virgo_inline.inputs.particle_types import GAS
from virgo_inline.models.folder import typical_hsml
from virgo_inline.parallel.cores import default_threads
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.readers.order import open_each
from virgo_inline.readers.snapshot import Snapshot, open_snapshot
from virgo_inline.series import read_for
from virgo_inline.settings import GAS_SHOCKS, Settings
from virgo_inline.shocks.source import Origin, ShockSource

from .export import check_target, write_model
from .settings import TrainSettings
from .strength.lessons import FEWEST_SHOCKED, LESSON, Teacher
from .subset import Subset
from .surface_labeler import label_by_surface

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


def train(
    snapshot: AnyPath | Sequence[AnyPath],
    model: AnyPath,
    settings: TrainSettings | None = None,
    *,
    runtime: Settings | None = None,
    comm: Intracomm | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Measure one snapshot or several, train the models and write their folder. Collective.

    The strength model learns from all whole gas, and the paper's classifiers from the last
    snapshot's fronts. Returns what `model.json` records: the fronts, scores and settings.
    """
    options, runtime = settings or TrainSettings(), runtime or Settings()
    paths = [snapshot] if isinstance(snapshot, str | PathLike) else snapshot
    with Ranks(comm) as ranks:
        ranks.from_first(lambda: _check(model, options, overwrite))
        sources = ranks.from_first(lambda: open_each(paths, lambda at: open_snapshot(at, runtime)))
        threads = runtime.parallel.threads or default_threads(ranks)
        with_rate = all(each.has(GAS, "entropy_rate") for each in sources)
        count, lessons = options.strength.particles // len(sources), [np.empty(0, LESSON)]
        for source in sources:
            with about_input(source.path), ranks.together(), using_threads(threads):
                shocks, time = ShockSource(runtime, source.box, ranks), source.time or 0.0
                gas = read_for(shocks.name, source, ranks)
                rows, shocked, origin = shocks.detect(gas, time)
                if origin.source == GAS_SHOCKS:
                    teacher = Teacher(shocks.with_gradients(gas, time), rows, shocked, origin.frame)
                    lessons.append(teacher.lessons(count, with_rate, options.seed, ranks))
                    del teacher
                elif source is not sources[-1]:
                    raise VirgoError("only whole gas can teach beside the last snapshot")
                del gas
        with about_input(source.path), ranks.together(), using_threads(threads):
            subset = label_subset(source, shocked, origin, options, runtime, ranks)
        taught = np.concatenate(lessons), origin.frame.gamma
        return ranks.from_first(lambda: _finish(source, subset, taught, model, options, overwrite))


def _check(model: AnyPath, settings: TrainSettings, overwrite: bool) -> None:
    check_target(model, overwrite)
    if settings.device != "cpu":
        from .fitting import check_device

        check_device(settings.device)


def label_subset(
    source: Snapshot,
    gas: Detections,
    origin: Origin,
    settings: TrainSettings,
    runtime: Settings,
    ranks: Ranks,
) -> Subset:
    """Label a subset of a snapshot's detections, on rank 0. Collective."""
    if not ranks.total(len(gas)):
        raise VirgoError(
            f"has no shocked gas to train on: "
            f"none of its {source.count()} gas particles is in a shock"
        )
    if settings.labeler == "surface":
        subset = label_by_surface(gas, origin.frame, source.box, settings, runtime.linking, ranks)
    else:
        from .kernel_labeler import label_by_kernel  # scikit-learn takes a second to load

        with threadpool_limits(1):
            subset = label_by_kernel(gas, source.box, settings, ranks)
    unit = origin.units.length_in_cm / (origin.units.hubble or 1)
    return replace(subset, hsml=typical_hsml(gas, ranks), length_in_cm=unit or None)


def _finish(
    source: Snapshot,
    subset: Subset,
    taught: tuple[np.ndarray, float],
    path: AnyPath,
    settings: TrainSettings,
    overwrite: bool,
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
    pictures, (lessons, gamma) = step_pictures(subset, arrays), taught
    if np.count_nonzero(lessons["mach"]) >= FEWEST_SHOCKED:
        from .strength.picture import strength_picture
        from .strength.train import train_strength

        trained = train_strength(lessons, gamma, settings)
        arrays, facts = arrays | trained.arrays, facts | {"strength": trained.facts}
        pictures["strength.png"] = strength_picture(trained)
    write_model(path, arrays, facts, overwrite, pictures)
    return facts
