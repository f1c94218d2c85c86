"""From the paths that a user types to a series of outputs, each with a number and a time."""

import os
from collections.abc import Callable, Sequence
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ..errors import AnyPath, VirgoError
from .names import dat_base


class Source(Protocol):
    """The files of one output. The number and the time are None where they do not say."""

    @property
    def path(self) -> str: ...
    @property
    def files(self) -> list[str]: ...
    @property
    def number(self) -> int | None: ...
    @property
    def time(self) -> float | None: ...
    @property
    def box(self) -> np.ndarray: ...


class Numbered[AnySource: Source](NamedTuple):
    """A source in its series. Where it has no time, that is its number."""

    number: int
    time: float
    source: AnySource
    has_time: bool = True


def open_each[AnySource: Source](
    paths: Sequence[AnyPath], open_source: Callable[[str], AnySource]
) -> list[AnySource]:
    """Open each source once, in the order given."""
    sources: list[AnySource] = []
    seen: set[Path] = set()
    for path in (os.fspath(each) for each in paths):
        # A shell pattern also matches every part of a snapshot, and Gadget's index files.
        name = Path(dat_base(path) or path).resolve()
        if name in seen or (len(paths) > 1 and path.endswith((".key", ".key.index"))):
            continue
        source = open_source(path)
        files = {Path(file).resolve() for file in source.files}
        if not files & seen:
            sources.append(source)
        seen |= files
    if not sources:
        raise VirgoError("no snapshot or catalogue was given")
    return sources


def in_order[AnySource: Source](
    paths: Sequence[AnyPath], open_source: Callable[[str], AnySource]
) -> list[Numbered[AnySource]]:
    """The sources as a series. Where any has no number, all count from 0 in order of time."""
    sources = open_each(paths, open_source)
    named = _are_numbered(sources)
    sources.sort(key=lambda source: (source.number if named else source.time) or 0)
    numbers = [(each.number or 0) if named else place for place, each in enumerate(sources)]
    series = [
        Numbered(
            number, number if source.time is None else source.time, source, source.time is not None
        )
        for number, source in zip(numbers, sources, strict=True)
    ]
    for before, after in pairwise(series):
        for differs, what in (
            (before.number == after.number, "the same number as"),
            (not np.array_equal(before.source.box, after.source.box), "another box size than"),
        ):
            if differs:
                raise VirgoError(f"{after.source.path}: has {what} {before.source.path}")
    return series


def continuing[AnySource: Source](
    series: list[Numbered[AnySource]], stored: dict[int, float]
) -> list[Numbered[AnySource]]:
    """Where sources have times but no numbers, count on through the outputs of `stored` times."""
    sources = [each.source for each in series]
    if not stored or _are_numbered(sources) or not all(each.has_time for each in series):
        return series
    known, fresh = {time: number for number, time in stored.items()}, count(max(stored) + 1)
    return [
        each._replace(number=known[each.time] if each.time in known else next(fresh))
        for each in series
    ]


def _are_numbered(sources: Sequence[Source]) -> bool:
    """Whether the names tell the outputs apart. The same digits in all are part of a run's name."""
    numbers, times = {each.number for each in sources}, {each.time for each in sources}
    return None not in numbers and not (len(numbers) == 1 and len(times) > 1)
