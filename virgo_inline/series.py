"""Run the pipeline over the files of a series of outputs."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from .errors import AnyPath, VirgoError, about_input
from .inputs.gas import Gas
from .inputs.labels import Labels
from .parallel.ranks import Ranks
from .pipeline import Pipeline
from .readers.order import AnySource, Numbered, continuing, in_order
from .readers.snapshot import Snapshot, open_snapshot
from .settings import HOST_SHOCKS, Settings
from .shocks.source import fingerprint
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
    with Ranks(comm) as ranks:
        series = ranks.from_first(lambda: in_order(paths, lambda at: open_snapshot(at, settings)))
    box, settings = series[0].source.box, _with_units(settings, series)
    with Pipeline(comm, model=model, run=run, box_size=box, settings=settings) as pipeline:
        ranks = pipeline.ranks
        with ranks.together():
            for each, done in _plan(series, run, FRONTS, not settings.fronts.frozen, ranks):
                gas = read_for(pipeline.shocks, each.source, ranks)
                if done is None:
                    with about_input(each.source.path):
                        pipeline.output_fronts(each.number, each.time, gas, Labels.wanted())
                else:
                    _pass_over(each, run, fingerprint(gas, pipeline.shocks, ranks) == done)
                del gas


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
    from .halos.stage import fingerprint as fingerprint_of_halos
    from .readers.halo_sources import open_halo_source

    given = settings or Settings()
    with Ranks(comm) as ranks:
        series = ranks.from_first(lambda: in_order(paths, lambda at: open_halo_source(at, given)))
    box, settings = series[0].source.box, _with_units(settings, series)
    with Pipeline(comm, run=run, box_size=box, settings=settings, fronts=False) as pipeline:
        ranks = pipeline.ranks
        with ranks.together():
            for each, done in _plan(series, run, HALOS, True, ranks):
                members = each.source.read_halos(settings.halos, ranks)
                if done is None:
                    pipeline.output_halos(each.number, each.time, members)
                else:
                    _pass_over(each, run, fingerprint_of_halos(members, ranks) == done)
                del members


def _with_units(settings: Settings | None, series: list[Numbered]) -> Settings:
    settings = settings or Settings()
    facts = {name: value for each in series for name, value in each.source.facts.items()}
    return replace(settings, units=settings.units.updated(facts))


def _plan(
    series: list[Numbered[AnySource]], run: AnyPath, kind: str, in_sequence: bool, ranks: Ranks
) -> Iterator[tuple[Numbered[AnySource], int | None]]:
    """Each output, with the fingerprint of its input if it is done already."""
    times = ranks.from_first(
        lambda: {output.number: output.record()["time"] for output in finished_outputs(run, kind)}
    )
    series = continuing(series, times)
    numbers = [each.number for each in series]
    done = ranks.from_first(lambda: records_to_keep(run, kind, numbers, in_sequence))
    return ((each, done.get(each.number, {}).get("fingerprint")) for each in series)


def _pass_over(each: Numbered, run: AnyPath, is_same: bool) -> None:
    if not is_same:
        raise VirgoError(
            f"{each.source.path}: is not what output {each.number} of {run} was made from; "
            "choose another run folder"
        )
    log.info("output %d is done already", each.number)
