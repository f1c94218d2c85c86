"""A folder of saved states, one for each of a host's last few sets of restart files."""

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import AnyPath, VirgoError, about
from ..parallel.ranks import Ranks
from ..storage import UNFINISHED, read_json, remove, write_json
from .folder import RECORD, Output
from .writer import write_tables

FORMAT, VERSION = "virgo_inline state", 1
KEPT = 3  # hosts keep two sets of restart files, and may be killed while they write a third


def save_state(
    folder: AnyPath, record: dict[str, Any], tables: dict[str, np.ndarray], ranks: Ranks
) -> None:
    """Add a state, whole or not at all, and delete the oldest. Collective."""
    home = ranks.from_first(lambda: Path(folder).absolute())
    draft = home / f".state{UNFINISHED}"
    try:
        with ranks.together(), about(folder):
            if ranks.rank == 0:
                remove(draft)
                draft.mkdir(parents=True)
            record = (
                {"format": FORMAT, "version": VERSION} | record | write_tables(draft, tables, ranks)
            )
            ranks.barrier()
            if ranks.rank == 0:
                write_json(draft / RECORD, record)
                earlier = _states(home)
                draft.rename(home / f"state_{max(earlier, default=-1) + 1}")
                for number in sorted(earlier)[: 1 - KEPT]:
                    remove(earlier[number])
    finally:
        if ranks.rank == 0:
            remove(draft)


def find_state(folder: AnyPath, time: float) -> Output:
    """The latest that was saved at a time."""
    with about(folder):
        states, times = _states(Path(folder).absolute()), []
        for number in sorted(states, reverse=True):
            times.append(read_json(states[number] / RECORD, FORMAT, VERSION)["time"])
            if times[-1] == time:
                return Output(states[number])
        others = f", only of {', '.join(map(repr, times))}" if times else ""
        raise VirgoError(f"holds no state of time {time!r}{others}")


def _states(home: Path) -> dict[int, Path]:
    named = {path.parent.name[6:]: path.parent for path in home.glob(f"state_*/{RECORD}")}
    return {int(name): path for name, path in named.items() if name.isdecimal()}
