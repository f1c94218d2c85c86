"""Run the pipeline over the files of a series of outputs."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .errors import AnyPath, VirgoError, about_input
from .inputs.gas import Gas
from .inputs.labels import Labels
from .parallel.ranks import Ranks
from .pipeline import Pipeline
from .progress import doing
from .readers.order import Numbered, Source, continuing, in_order
from .readers.snapshot import Snapshot, open_snapshot
from .settings import HOST_SHOCKS, Settings, UnitSettings
from .shocks.source import digest_gas, format_1_fingerprint
from .store.folder import FRONTS, HALOS, finished_outputs, records_to_keep

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

log = logging.getLogger("virgo_inline")


def label_snapshots(
    paths: Sequence[AnyPath],
    run: AnyPath,
    model: AnyPath | None = None,
    settings: Settings | None = None,
    comm: Intracomm | None = None,
) -> None:
    """Label the snapshots that the run folder does not have yet. Collective."""
    series, settings = gas_series(paths, settings or Settings(), comm)
    box, has_times = series[0].source.box, all(each.has_time for each in series)
    with Pipeline(
        comm, model=model, run=run, box_size=box, settings=settings, has_times=has_times
    ) as pipeline:
        ranks = pipeline.ranks
        with ranks.together():
            for each, done in _plan(series, run, FRONTS, not settings.fronts.frozen, ranks):
                gas = read_for(pipeline.shocks, each.source, ranks)
                if done is None:
                    with about_input(each.source.path):
                        # With these, the model is checked against what is measured.
                        if (
                            pipeline.model_needs
                            and pipeline.shocks != HOST_SHOCKS
                            and each.source.has_whole_gas
                        ):
                            gas = pipeline.with_gradients(each.time, gas)
                        pipeline.output_fronts(each.number, each.time, gas, Labels.wanted())
                elif "inputs" in done:
                    found = digest_gas(gas, done["shocks"], ranks)
                    _pass_over(each, run, done, found, settings.units)
                else:
                    found = {"detections": format_1_fingerprint(gas, ranks)}
                    _pass_over(each, run, done, found, settings.units)
                del gas


def gas_series(
    paths: Sequence[AnyPath], given: Settings, comm: Intracomm | None
) -> tuple[list[Numbered[Snapshot]], Settings]:
    """Snapshots of gas in order, and the settings with their units. Collective."""
    with Ranks(comm) as ranks:
        series = ranks.from_first(lambda: _series(paths, lambda at: _with_gas(at, given), given))
        return series, _with_units(given, series)


def _with_gas(path: str, settings: Settings) -> Snapshot:
    snapshot = open_snapshot(path, settings)
    if snapshot.kinds and not snapshot.count():
        raise VirgoError(f"{path}: has no gas, only particles of type {snapshot.kinds[0]}")
    return snapshot


def read_for(shocks: str | None, snapshot: Snapshot, ranks: Ranks) -> Gas:
    """This rank's share of the gas. For a host's shocks, the rest need never be in memory."""
    is_whole = shocks != HOST_SHOCKS and snapshot.has_whole_gas
    return (snapshot.read if is_whole else snapshot.read_detections)(ranks.rank, ranks.size)


def mine_halos(
    paths: Sequence[AnyPath],
    run: AnyPath,
    settings: Settings | None = None,
    comm: Intracomm | None = None,
) -> None:
    """Link the catalogues or snapshots that the run folder does not have yet. Collective."""
    from .halos import stage
    from .readers.halo_sources import open_halo_source

    given = settings or Settings()
    with Ranks(comm) as ranks:
        series = ranks.from_first(
            lambda: _series(paths, lambda at: open_halo_source(at, given), given)
        )
        settings = _with_units(given, series)
    box = series[0].source.box
    with Pipeline(comm, run=run, box_size=box, settings=settings, fronts=False) as pipeline:
        ranks = pipeline.ranks
        with ranks.together():
            for each, done in _plan(series, run, HALOS, True, ranks):
                members = each.source.read_halos(settings.halos, ranks)
                if done is None:
                    with about_input(each.source.path):
                        pipeline.output_halos(each.number, each.time, members)
                elif "inputs" in done:
                    _pass_over(each, run, done, stage.digest_halos(members, ranks), settings.units)
                else:
                    found = {"members": stage.format_1_fingerprint(members, ranks)}
                    _pass_over(each, run, done, found, settings.units)
                del members


def _series[AnySource: Source](
    paths: Sequence[AnyPath], open_source: Callable[[str], AnySource], settings: Settings
) -> list[Numbered[AnySource]]:
    """The sources in order, with the settings' times where they have none."""
    series, times = in_order(paths, open_source), settings.input.times
    if times and len(times) != len(series):
        raise VirgoError(f"input.times has {len(times)} times, for {len(series)} outputs")
    return [
        each._replace(time=times[place], has_time=True) if times and not each.has_time else each
        for place, each in enumerate(series)
    ]


def _with_units(settings: Settings, series: list[Numbered]) -> Settings:
    """With what the files say of their units, on which they must agree."""
    units = UnitSettings()
    for each in series:
        own = UnitSettings().updated(each.source.facts)
        if changed := _differing(units, own):
            raise VirgoError(
                f"{each.source.path}: has another {changed[0]} than the files before it"
            )
        units = units.updated(vars(own))
    settings = settings.with_units(units)
    if settings.units.comoving and (timeless := [each for each in series if not each.has_time]):
        raise VirgoError(
            f"{timeless[0].source.path}: has no time, which in a comoving run is the scale factor; "
            "give input.times"
        )
    return settings


def _differing(first: UnitSettings, second: UnitSettings) -> list[str]:
    return [name for name, value in first.known.items() if second.known.get(name, value) != value]


def _plan[AnySource: Source](
    series: list[Numbered[AnySource]], run: AnyPath, kind: str, in_sequence: bool, ranks: Ranks
) -> Iterator[tuple[Numbered[AnySource], dict[str, Any] | None]]:
    """Each output, with its record if it is done already."""
    times = ranks.from_first(
        lambda: {output.number: output.record()["time"] for output in finished_outputs(run, kind)}
    )
    series = continuing(series, times)
    numbers = [each.number for each in series]
    done = ranks.from_first(lambda: records_to_keep(run, kind, numbers, in_sequence))
    for place, each in enumerate(series, 1):
        with doing(f"output {each.number}, {place} of {len(series)}"):
            yield each, done.get(each.number)


def _pass_over(
    each: Numbered, run: AnyPath, done: dict[str, Any], found: dict[str, int], units: UnitSettings
) -> None:
    """Refuse an input that is not the one from which its output was made."""
    stored, then = done.get("inputs") or dict.fromkeys(found, done["fingerprint"]), done["units"]
    changed = [name for name, digest in found.items() if stored.get(name, 0) != digest]
    if changed[:1] == list(found)[:1]:  # the other fields' digests are tied to the first
        changed = changed[:1]
    changed += ["time"] * (each.time != done["time"]) + _differing(UnitSettings(**then), units)
    # Kinds of fronts, and the gas's own shocks, depend on it even where it was not known.
    changed += ["comoving"] * ("shocks" in done and bool(units.comoving) > bool(then["comoving"]))
    if changed:
        raise VirgoError(
            f"{each.source.path}: is not what output {each.number} of {run} was made from: it has "
            f"another {', '.join(dict.fromkeys(changed))}; choose another run folder"
        )
    log.info("output %d is done already", each.number)
