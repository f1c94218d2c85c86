"""The fronts of each output as a few thousand points, packed for the page's viewer."""

from base64 import b64encode
from typing import Any

import numpy as np

from ..geometry.hashing import hash_columns
from ..geometry.vectors import wrapped
from ..results.run import Run
from .drawing import some

MOST_OUTPUTS, MOST_POINTS, MOST_PER_OUTPUT = 200, 600_000, 40_000  # 12 bytes each: under 10 MB
STEPS = 2**16 - 1


def scenes(run: Run) -> dict[str, Any]:
    """The cube that holds everything, and each output's points and the centres of its fronts."""
    numbers = some(run.numbers(), MOST_OUTPUTS)
    room, box = min(MOST_PER_OUTPUT, MOST_POINTS // len(numbers)), run.box()
    surfaces = [_thinned(run.surface(number), room) for number in numbers]
    places = [wrapped(each["position"], box) for each in surfaces]
    everywhere = np.vstack(places) if any(map(len, places)) else np.array([np.zeros(3), box])
    side = 1.05 * np.ptp(everywhere, axis=0).max() or 1.0
    corner = (everywhere.min(0) + everywhere.max(0) - side) / 2
    highest = max([2.0, *(np.quantile(each["mach"], 0.99) for each in surfaces if len(each))])
    outputs = []
    for number, rows, position in zip(numbers, surfaces, places, strict=True):
        fronts = run.fronts[run.fronts["output"] == number]
        columns = [
            *((position - corner) / side * STEPS).T,
            np.sqrt(rows["area"]) / side * STEPS,
            np.log(rows["mach"]) / np.log(highest) * STEPS,
            rows["shock_id"] % (STEPS // 10 * 10),  # keeps the colour
        ]
        packed = np.column_stack(columns).clip(0, STEPS).astype("<u2").tobytes()
        largest = fronts[np.argsort(-fronts["area"])[:30]]
        largest = largest[largest["area"] > 0]
        centres = ((largest["centre"] - corner) / side).round(4).tolist()
        outputs.append(
            {
                "number": number,
                "time": run.record(number)["time"],
                "points": b64encode(packed).decode(),
                "centres": dict(zip(largest["shock_id"].tolist(), centres, strict=True)),
            }
        )
    return {"corner": corner.tolist(), "side": side, "highestMach": highest, "outputs": outputs}


def _thinned(rows: np.ndarray, room: int) -> np.ndarray:
    """In random order, so that no front hides another for its number; fewer points are larger."""
    kept = rows[np.argsort(hash_columns(*rows["normal"].T))[:room]]
    kept["area"] *= len(rows) / max(len(kept), 1)
    return kept
