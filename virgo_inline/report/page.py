"""Put the page together."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..errors import AnyPath
from ..export.targets import text_output
from ..results.run import Run
from ..store.folder import FRONTS, HALOS
from . import front_charts, halo_charts
from .drawing import COLOURS, SHADES, as_address
from .scenes import scenes

MARK = rb": virgo_inline report</title>"
MOST_ROWS = 30
COLUMNS = {
    "shock_id": "front",
    "kind": "kind",
    "particles": "particles",
    "area": "area",
    "area_kpc2": "area (kpc²)",
    "mach": "Mach",
    "curvature_radius": "radius",
    "speed": "speed",
    "dissipated_power_erg_s": "dissipated (erg/s)",
    "proton_power_erg_s": "protons (erg/s)",
    "host_halo": "host",
    "merger_output": "launched at output",
}
FLAGS = {"is_small": "small", "is_sharply_curved": "sharply curved", "is_sparse": "sparse"}


def write_report(run: Run, path: AnyPath) -> None:
    """Write the page, whole or not at all."""
    charts, values = {"costs": front_charts.costs}, dict[str, Any]()
    if run.outputs[FRONTS]:
        charts |= {"tracks": front_charts.tracks, "mach": front_charts.mach_distributions}
        last = run.fronts[run.fronts["output"] == run.numbers()[-1]]
        values = {
            "viewer": scenes(run) | {"colours": COLOURS, "shades": SHADES},
            "last": run.summary[-1],
            "headings": [
                text for name, text in COLUMNS.items() if name in (last.dtype.names or ())
            ],
            "rows": [_row(each) for each in last[np.argsort(-last["area"])[:MOST_ROWS]]],
            "events": run.events[run.events["event"] != "birth"][-MOST_ROWS:],
            "left_out": run.lacking(),
        }
    if run.outputs[HALOS]:
        charts |= {"trees": halo_charts.trees, "paper": halo_charts.papers_figures}
    assets = files(__package__)
    page = jinja2.Template((assets / "page.html").read_text("utf-8"), autoescape=True).render(
        name=os.fsencode(Path(run.path).resolve().name).decode(errors="replace"),
        counts={kind: len(outputs) for kind, outputs in run.outputs.items()},
        charts={name: as_address(draw(run)) for name, draw in charts.items()},
        script=(assets / "viewer.js").read_text("utf-8"),
        **values,
    )
    with text_output(path, MARK) as file:
        file.write(page)


def _row(front: np.void) -> dict[str, Any]:
    values = [
        "unknown" if name in ("host_halo", "merger_output") and front[name] < 0 else front[name]
        for name in COLUMNS
        if name in (front.dtype.names or ())
    ]
    return {
        "colour": COLOURS[front["shock_id"] % 10],
        "cells": [
            f"{each:.3g}".replace("nan", "") if isinstance(each, float) else each for each in values
        ],
        "flags": ", ".join(text for name, text in FLAGS.items() if front[name]),
    }
