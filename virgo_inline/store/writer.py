"""Writing a run folder from all ranks, so that an output is there whole or not at all."""

import fcntl
import io
import math
import os
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import AnyPath, VirgoError, about
from ..parallel.ranks import Ranks
from ..progress import doing
from ..storage import UNFINISHED, remove, write_durably, write_json
from .folder import (
    FORMAT,
    KINDS,
    MANIFEST,
    RECORD,
    VERSION,
    Output,
    finished_outputs,
    part_name,
    read_manifest,
    require_outside_runs,
)
from .stopwatch import Stopwatch

LOCK, SUPERSEDED = ".lock", "superseded"
PART_BYTES = 2**23  # the most that a rank takes in to write for others, but for the last one's rows


class RunWriter:
    """Makes or continues a run folder. All methods are collective."""

    def __init__(self, path: AnyPath, ranks: Ranks) -> None:
        self.name, self._ranks = os.fspath(path), ranks
        self._lock: io.BufferedWriter | None = None
        self._made: list[Path] = []
        self._identities: dict[str, dict[str, Any]] = {}
        # Absolute, since a host may change its working directory.
        self.path = ranks.from_first(lambda: Path(path).absolute())
        try:
            ranks.from_first(self._open)
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        with about(self.name):
            require_outside_runs(self.path.resolve().parent)
            if not self.path.exists():
                self.path.mkdir(parents=True)
                self._made.append(self.path)
            is_run = (self.path / MANIFEST).exists()
            if not self.path.is_dir() or (not is_run and any(self.path.glob("[!.]*"))):
                raise VirgoError("exists, and is not a run folder; choose another name")
            self._take_lock()
            if not is_run:
                self._made += [self.path / LOCK, self.path / MANIFEST]
                manifest = {"format": FORMAT, "version": VERSION, "units": "those of the input"}
                write_json(self.path / MANIFEST, manifest)
            read_manifest(self.name)

    def _take_lock(self) -> None:
        self._lock = (self.path / LOCK).open("ab")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            self._made.clear()  # it is the other job's now
            raise VirgoError("is being written by another job") from error
        except OSError:
            pass  # some parallel file systems are mounted without locks

    def close(self) -> None:
        """Release the folder; if we made it and finished no output, take it away again."""
        if self._made and not any(map(self.outputs, KINDS)):
            for path in [*(self.path / kind for kind in KINDS), *reversed(self._made)]:
                with suppress(OSError):
                    path.rmdir() if path.is_dir() else path.unlink()
        if self._lock:
            self._lock.close()
        self._made = []

    def outputs(self, kind: str) -> list[Output]:
        """The finished outputs of one kind. Not collective."""
        return finished_outputs(self.path, kind)

    def claim(self, kind: str, identity: dict[str, Any]) -> None:
        """Refuse a folder whose outputs of this kind are of a run with another `identity`."""
        self._ranks.from_first(lambda: self._require_same_run(kind, identity))
        self._identities[kind] = identity

    def _require_same_run(self, kind: str, identity: dict[str, Any]) -> None:
        stored = read_manifest(self.path).get(kind, {}) if self.outputs(kind) else {}
        for key, value in identity.items():
            if stored.get(key, value) != value:
                raise VirgoError(
                    f"{self.name}: holds another run, whose {key} is {stored[key]}, not {value}; "
                    "choose another folder"
                )

    @doing("writing")
    def write(
        self,
        kind: str,
        output: Stopwatch,
        record: dict[str, Any],
        tables: dict[str, np.ndarray],
        outdates_later: bool = True,
    ) -> None:
        """Write an output. Each table is all ranks' rows. Outputs that it outdates move aside."""
        draft, number = self.path / kind / UNFINISHED, output.number
        try:
            with self._ranks.together(), about(self.name):
                if self._ranks.rank == 0:
                    remove(draft)
                    draft.mkdir(parents=True)
                record = record | write_tables(draft, tables, self._ranks)
                cost = output.stop(self._ranks)
                if self._ranks.rank == 0:
                    write_json(draft / RECORD, record | cost)
                    self._renew_manifest(kind)
                    self._set_aside(kind, number, math.inf if outdates_later else number)
                    draft.rename(draft.with_name(f"{number:03d}"))
        finally:
            if self._ranks.rank == 0:
                remove(draft)

    def _renew_manifest(self, kind: str) -> None:
        """A run of an earlier format gets this one, which that release could not read."""
        manifest = read_manifest(self.path)
        identity = self._identities[kind] | (manifest.get(kind, {}) if self.outputs(kind) else {})
        if (renewed := manifest | {"version": VERSION, kind: identity}) != manifest:
            write_json(self.path / MANIFEST, renewed)

    def _set_aside(self, kind: str, first: int, last: float) -> None:
        # Latest first, so that a kill in between leaves a run without gaps.
        for output in reversed(self.outputs(kind)):
            if first <= output.number <= last:
                home = self.path / SUPERSEDED / kind
                home.mkdir(parents=True, exist_ok=True)
                names = (home / f"{output.path.name}.{attempt}" for attempt in count(1))
                output.path.rename(next(name for name in names if not name.exists()))


def write_tables(folder: Path, tables: dict[str, np.ndarray], ranks: Ranks) -> dict[str, Any]:
    """Write all ranks' rows, and return what the folder's record must say of that. Collective."""
    parts = {name: _write_table(folder, name, rows, ranks) for name, rows in tables.items()}
    return {"parts": {name: each for name, each in parts.items() if each > 1}}


def _write_table(folder: Path, name: str, rows: np.ndarray, ranks: Ranks) -> int:
    """Count the files that it takes. No two ranks write to one, whatever their clients cache.

    Consecutive ranks with few rows send them to the first among them.
    """
    counts = ranks.counts(len(rows))
    _, writers, part = np.unique(
        (counts.cumsum() - counts) * rows.itemsize // PART_BYTES, True, True
    )
    own = part[ranks.rank]
    outgoing, incoming = np.zeros_like(counts), counts * (part == own)
    outgoing[writers[own]] = len(rows)
    is_writer = writers[own] == ranks.rank
    rows = np.ascontiguousarray(ranks.exchange(rows, outgoing, incoming * is_writer))
    if is_writer:
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(rows))
        write_durably(folder / part_name(name, own), header.getvalue(), rows.view(np.uint8).data)
    return len(writers)
