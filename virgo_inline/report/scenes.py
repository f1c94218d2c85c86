"""The fronts of each output as some thousands of points, packed for the page's viewer."""

from base64 import b64encode
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array

from ..geometry.hashing import hash_columns
from ..geometry.vectors import shortest
from ..maps.splats import disc_widths
from .drawing import COLOURS, MACH_COLOURS, some
from .regions import OTHER_FRONTS, Subject
from .scales import Length, moments

MOST_OUTPUTS, MOST_POINTS, MOST_PER_OUTPUT = 100, 300_000, 30_000  # 16 bytes each: under 7 MB
STEPS = 2**16 - 1


def scenes(subject: Subject) -> dict[str, Any] | None:
    """The cuboid that holds everything, and each output's points. None if there are no fronts."""
    run = subject.run
    numbers = sorted({*some(run.numbers(), MOST_OUTPUTS), subject.number})
    room, box = min(MOST_PER_OUTPUT, MOST_POINTS // len(numbers)), run.box()
    surfaces = [_thinned(run.front_output(number).patches, room) for number in numbers]
    middle = subject.regions[0].centre * (box > 0) if subject.regions else box / 2
    places = [shortest(each["position"] - middle, box) for each in surfaces]
    if not any(map(len, places)):
        return None
    low, high = np.vstack(places).min(0), np.vstack(places).max(0)
    centre, sides = np.where(box > 0, 0, low + high) / 2, np.where(box > 0, box, high - low)
    side = sides.max() or 1.0
    leading, outputs = {each: place for place, each in enumerate(subject.colours)}, []
    times = moments(run, run.summary["time"][np.searchsorted(run.numbers(), numbers)])
    for number, time, rows, position in zip(numbers, times, surfaces, places, strict=True):
        ids, place = np.unique(rows["shock_id"], return_inverse=True)
        # Fronts that do not lead in the pictured output may at other times, and so need colours.
        colour = np.array(
            [
                leading.get(
                    each, each % len(COLOURS) if len(leading) < len(COLOURS) else len(COLOURS)
                )
                for each in ids.tolist()
            ],
            int,
        )[place]
        widths = disc_widths(rows)
        words = [*((position - centre) / side + 0.5).T, widths / side]
        octets = [
            *(127.5 * (rows["normal"].T + 1)),
            255 * subject.mach_scale(rows["mach"]).filled(0),
            colour,
            25 * rows["area"] / widths**2,
            rows["is_accretion"],
            0 * colour,
        ]
        packed = np.hstack(
            [
                (STEPS * np.column_stack(words)).clip(0, STEPS).astype("<u2", order="C").view("u1"),
                np.column_stack(octets).clip(0, 255).round().astype("u1"),
            ]
        )
        length = Length.of(run.kiloparsecs(number), side)
        size = " \N{MULTIPLICATION SIGN} ".join(
            f"{float(f'{each:.3g}'):g}" for each in sides * length.factor
        )
        outputs.append(
            {
                "text": f"Output {number}, {time}",
                "size": f"{size} {length.name}",
                "points": b64encode(packed.tobytes()).decode(),
            }
        )
    return {
        "sides": (sides / side).tolist(),
        "first": numbers.index(subject.number),
        "outputs": outputs,
        "highestMach": subject.mach_scale.vmax,
        "shades": MACH_COLOURS(np.arange(256), bytes=True)[:, :3].tolist(),
        "colours": (255 * to_rgba_array([*COLOURS, OTHER_FRONTS])[:, :3]).round().tolist(),
    }


def _thinned(rows: np.ndarray, room: int) -> np.ndarray:
    """Some of the fronts' patches, which are then the larger."""
    rows = rows[(rows["shock_id"] >= 0) & (rows["area"] > 0)]
    kept = rows[np.argsort(hash_columns(*rows["position"].T), kind="stable")[:room]]
    ratio = len(rows) / max(len(kept), 1)
    kept["area"], kept["smoothing_length"] = (
        kept["area"] * ratio,
        kept["smoothing_length"] * ratio**0.5,
    )
    return kept
