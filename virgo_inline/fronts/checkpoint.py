"""The fronts' state in a run folder, from which a run continues or goes back."""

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
    """The state just after an output, or before any. Each rank reads a share. Collective."""
    if output is None:
        return FrontState()
    record, tracks = ranks.from_first(lambda: (output.record(), np.array(output.table("tracks"))))
    tracks["window"] = np.nan_to_num(tracks["window"])  # format 1 has none
    return FrontState(
        time=record["time"],
        next_id=record["next_id"],
        tracks=tracks,
        patches=output.share("patches", ranks),
        last_output=output.number,
    )
