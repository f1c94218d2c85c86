"""The fronts' state in a run folder or beside a host's restart files, from which a run goes on."""

from typing import Any

import numpy as np

from ..parallel.ranks import Ranks
from ..store.folder import Output
from .state import FrontState


def stored_form(state: FrontState, ranks: Ranks) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """What an output's record holds of the state, and this rank's rows of its tables."""
    shared = slice(0 if ranks.rank else None)
    tables = {"patches": state.patches, "tracks": state.tracks[shared]}
    return {"next_id": state.next_id}, tables | {"events": state.events[shared]}


def restore(output: Output | None, ranks: Ranks) -> FrontState:
    """A saved state, or that after an output or before any. Ranks read a share. Collective."""
    if output is None:
        return FrontState()
    record, tracks = ranks.from_first(lambda: (output.record(), np.array(output.table("tracks"))))
    tracks["window"] = np.nan_to_num(tracks["window"])  # format 1 has none
    is_saved = "refreshed" in record
    return FrontState(
        time=record["refreshed" if is_saved else "time"],
        next_id=record["next_id"],
        tracks=tracks,
        patches=output.share("patches", ranks),
        last_output=record["last_output"] if is_saved else output.number,
    )
