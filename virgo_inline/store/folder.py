"""Reading a run folder, also while it is being written. docs/formats.md describes it."""

import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import AnyPath, VirgoError, about
from ..parallel.ranks import Ranks, share
from ..storage import read_json
from ..tables import conformed, copied, joined_rows
from .schemas import FORMER_NAMES, LAYOUTS

FORMAT, VERSION = "virgo_inline run", 2
MANIFEST, RECORD = "run.json", "output.json"
KINDS = FRONTS, HALOS = "fronts", "halos"


@dataclass(frozen=True)
class Output:
    """One finished output: a JSON record and some tables."""

    path: Path

    @property
    def number(self) -> int:
        return int(self.path.name)

    def record(self) -> dict[str, Any]:
        """The output's time and counts, and how it was labelled."""
        with about(self.path):
            return read_json(self.path / RECORD)

    def table(self, name: str) -> np.ndarray:
        """A whole table, in today's layout. It holds no file open."""
        parts = self._parts(name)
        rows = self._in_layout(name, joined_rows(parts))
        return copied(rows) if rows is parts[0] else rows

    def length(self, name: str) -> int:
        """The rows of a table."""
        return sum(map(len, self._parts(name)))

    def rows(self, name: str, start: int, stop: int) -> np.ndarray:
        """Some rows of a table, which may be mapped rather than read."""
        return self._rows(name, self._parts(name), range(start, stop))

    def share(self, name: str, ranks: Ranks) -> np.ndarray:
        """Read this rank's equal share of a table."""
        parts = self._parts(name)
        return copied(self._rows(name, parts, share(sum(map(len, parts)), ranks.rank, ranks.size)))

    def _rows(self, name: str, parts: list[np.ndarray], wanted: range) -> np.ndarray:
        starts = np.cumsum([0, *map(len, parts)]).tolist()
        pieces = [
            part[max(wanted.start - start, 0) : max(wanted.stop - start, 0)]
            for part, start in zip(parts, starts, strict=False)
        ]
        return self._in_layout(name, joined_rows([each for each in pieces if len(each)] or pieces))

    def _in_layout(self, name: str, rows: np.ndarray) -> np.ndarray:
        return conformed(rows, LAYOUTS[name], FORMER_NAMES) if name in LAYOUTS else rows

    def _parts(self, name: str) -> list[np.ndarray]:
        count = self.record().get("parts", {}).get(name, 1)
        return [_mapped(self.path / part_name(name, part)) for part in range(count)]


def part_name(table: str, part: int) -> str:
    """A large table is in several files, since each file has one writer."""
    return f"{table}.{part}.npy" if part else f"{table}.npy"


def _mapped(path: Path) -> np.ndarray:
    with about(path):
        try:
            # Copy on write, since a read-only array would compile every kernel again.
            return np.asarray(np.load(path, mmap_mode="c", allow_pickle=False))
        except (ValueError, EOFError) as error:
            raise VirgoError("is truncated or damaged") from error


def require_outside_runs(path: Path) -> None:
    """Refuse an absolute path that is a run folder, or lies in one."""
    for folder in (path, *path.parents):
        if _is_run(folder):
            raise VirgoError(f"is in the run folder {folder}, which only the run itself writes to")


def _is_run(folder: Path) -> bool:
    """Of any version, also a later one than this release reads."""
    try:
        read_json(folder / MANIFEST, FORMAT, sys.maxsize)
    except OSError, VirgoError:
        return False
    return True


def read_manifest(run: AnyPath) -> dict[str, Any]:
    """What identifies the run."""
    with about(run):
        if not Path(run).is_dir():
            raise VirgoError("no such run folder")
        if not Path(run, MANIFEST).is_file():
            raise VirgoError(f"is not a run folder: it has no {MANIFEST}")
        return read_json(Path(run, MANIFEST), FORMAT, VERSION)


def finished_outputs(run: AnyPath, kind: str) -> list[Output]:
    """The run's outputs of one kind, in order."""
    outputs = [Output(path) for path in Path(run, kind).glob("*") if path.name.isdecimal()]
    return sorted(outputs, key=lambda output: output.number)


def required_outputs(run: AnyPath, kind: str, outputs: list[Output] | None = None) -> list[Output]:
    """The finished `outputs` of one kind, read from the run by default; there must be some."""
    if outputs is None:
        read_manifest(run)
        outputs = finished_outputs(run, kind)
    if not outputs:
        raise VirgoError(f"{run}: has no finished output of {kind} yet")
    return outputs


def stacked(outputs: list[Output], name: str) -> dict[str, np.ndarray]:
    """The columns of one table of several outputs, with each row's `output` and `time` first."""
    parts = [output.table(name) for output in outputs]
    rows, counts = np.concatenate(parts), [len(part) for part in parts]
    return {
        "output": np.repeat([output.number for output in outputs], counts),
        "time": np.repeat([output.record()["time"] for output in outputs], counts),
        **{name: rows[name] for name in rows.dtype.names or ()},
    }


def latest_before(outputs: list[Output], time: float, number: float = math.inf) -> Output | None:
    """The last output that an output `number`, or a refresh, at `time` follows on from."""
    for output in reversed(outputs):
        if output.number < number:
            earlier = output.record()["time"]
            if earlier <= time:
                return output
            if number < math.inf:
                raise VirgoError(
                    f"output {number} has time {time:g}, before the {earlier:g} of output "
                    f"{output.number}; time must not fall as outputs go on"
                )
    return None


def records_to_keep(
    run: AnyPath, kind: str, numbers: list[int], in_sequence: bool
) -> dict[int, dict[str, Any]]:
    """The records of those of the wanted outputs that need not be made again.

    Where outputs build on each other `in_sequence`, a new one outdates all that follow it.
    """
    stored = {output.number: output for output in finished_outputs(run, kind)}
    new = [number for number in numbers if number not in stored]
    outdated = {number for number in stored if in_sequence and new and number > min(new)}
    if lost := sorted(outdated - set(numbers)):
        raise VirgoError(
            f"{run}: output {min(new)} would change the later ones, of which "
            f"{', '.join(map(str, lost))} would be lost; give those too, or choose another folder"
        )
    return {number: stored[number].record() for number in set(numbers) & set(stored) - outdated}
