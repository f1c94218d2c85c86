"""Put the page together."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from matplotlib import rc_context
from matplotlib.figure import Figure

from ..errors import AnyPath
from ..export.targets import text_output
from ..progress import doing
from ..results.run import Run
from ..store.folder import FRONTS, HALOS
from . import cut_charts, front_charts, halo_charts, map_charts, surface_charts
from .branch_charts import Branch
from .drawing import STYLE, as_address
from .regions import Subject
from .scenes import scenes
from .tables import MOST_ROWS, front_table, relic_table

MARK = rb": virgo_inline report</title>"


def write_report(run: Run, path: AnyPath, number: int | None = None) -> None:
    """Write the page, whole or not at all. Its pictures are of an output, by default the last."""
    values: dict[str, Any] = {}
    with rc_context(STYLE):
        if run.outputs[FRONTS] or number is not None:
            values |= _of_fronts(Subject(run, run.last_number() if number is None else number))
        if run.outputs[HALOS] and _has_trees(run):
            values |= _of_halos(run)
        values["costs"] = _drawn(front_charts.costs(run))
    assets = files(__package__)
    page = jinja2.Template((assets / "page.html").read_text("utf-8"), autoescape=True).render(
        name=os.fsencode(Path(run.path).resolve().name).decode(errors="replace"),
        counts={kind: len(outputs) for kind, outputs in run.outputs.items()},
        script=(assets / "viewer.js").read_text("utf-8"),
        **values,
    )
    with text_output(path, MARK) as file:
        file.write(page)


@doing("drawing the fronts")
def _of_fronts(subject: Subject) -> dict[str, Any]:
    run, regions = subject.run, subject.regions
    values = {
        "moment": subject.moment,
        "shown": run.summary[run.numbers().index(subject.number)],
        "has_gas": len(subject.gas) > 0,
        "has_halos": len(subject.halos) > 0,
        "regions": [
            {
                "name": region.name,
                "is_whole": region.is_whole,
                "is_opened": surface_charts.is_opened(subject, region),
                "cuts": _drawn(cut_charts.cuts(subject, region)),
                "surfaces": _drawn(surface_charts.surfaces(subject, region)),
            }
            for region in regions
        ],
        "fronts": front_table(subject),
        "events": run.events[run.events["event"] != "birth"][-MOST_ROWS:],
        "powers": _drawn(front_charts.powers(subject)),
        "mach": _drawn(front_charts.mach_distributions(subject)),
        "tracks": _drawn(front_charts.tracks(subject)),
    }
    if subject.shines:
        values["radio"] = {
            "maps": _drawn(map_charts.radio_maps(subject, regions[-1])),
            "region": regions[-1],
            "relics": relic_table(subject),
            "efficiency": run.models.radio.efficiency,
            "field": run.radio_field.replace("uG", "µG")
            .replace("1e-4 cm^-3", "10⁻⁴ cm⁻³")
            .replace("ne ", "nₑ ")
            .split("^"),
        }
    return values | {
        "viewer": scenes(subject),
        "left_out": run.lacking(),
        "radio_lacks": run.radio_lacks,
    }


def _has_trees(run: Run) -> bool:
    """Whether the last output has haloes, and some earlier one too."""
    return bool(0 < run.lineage.first[-2] < run.lineage.first[-1])


@doing("drawing the trees")
def _of_halos(run: Run) -> dict[str, Any]:
    branch = Branch(run)
    return {
        "branch": _drawn(branch.chart()),
        "mergers": branch.table(),
        "trees": _drawn(halo_charts.trees(run)),
        "paper": _drawn(halo_charts.papers_figures(run)),
    }


def _drawn(figure: Figure | None) -> str:
    return as_address(figure) if figure else ""
