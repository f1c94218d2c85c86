"""The largest halo's main branch, its mergers, and the fronts that those launched."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.figure import Figure

from ..results.branches import MAJOR_RATIO
from ..results.forest import Forest
from ..results.run import Run
from ..store.folder import FRONTS
from .drawing import COLOURS, as_text, panels
from .scales import clock, moments, time_axis
from .tables import Table

MOST_MERGERS, MOST_NAMED = 8, 6


@dataclass(frozen=True)
class Branch:
    """That of the last output's largest halo."""

    run: Run

    @cached_property
    def forest(self) -> Forest:
        """That halo's tree alone."""
        return Forest.of_largest(self.run.lineage, 1)

    @cached_property
    def rows(self) -> np.ndarray:
        """In the forest, forwards in time."""
        forest = self.forest
        return forest.main_branch(forest.row(int(forest.halos["output"][-1])))[::-1]

    @cached_property
    def mergers(self) -> np.ndarray:
        """Those with the highest mass ratios, in order of time."""
        mergers = self.forest.mergers()
        mergers = mergers[np.isin(mergers["halo"], self.rows)]
        mergers = mergers[np.argsort(-mergers["mass_ratio"], kind="stable")[:MOST_MERGERS]]
        return mergers[np.argsort(mergers["halo"], kind="stable")]

    def masses(self, rows: np.ndarray) -> tuple[np.ndarray, str]:
        """Of some haloes, and their unit."""
        halos = self.forest.halos
        if not (halos["mass"][self.rows] > 0).all():
            return halos["particles"][rows].astype(float), "particles"
        if "mass_msun" in (halos.dtype.names or ()):
            return halos["mass_msun"][rows], "M☉"
        return halos["mass"][rows], "input units"

    def launched(self, merger: np.void) -> list[int]:
        """The IDs of the fronts that are put down to a merger."""
        if not (self.run.outputs[FRONTS] and self.run.surroundings):
            return []
        fronts = self.run.fronts
        halo = self.forest.halos[merger["halo"]]
        fronts = fronts[fronts["merger_output"] == halo["output"]]
        is_own = (fronts["merger_halo"] == int(halo["id"])) & (
            fronts["merger_mass_ratio"] == merger["mass_ratio"]
        )
        return np.unique(fronts["shock_id"][is_own]).tolist()

    def chart(self) -> Figure:
        """The mass over time, and each merger's ratio."""
        run, halos = self.run, self.forest.halos
        (mass, unit), time = self.masses(self.rows), halos["time"][self.rows]
        label = "particles" if unit == "particles" else f"mass ({unit})".replace("M☉", r"M$_\odot$")
        figure, (left, right) = panels(("", label), ("", "mass ratio of mergers"), height=3.9)
        left.plot(clock(run, time), mass, ".-" if len(time) < 30 else "-", color="#111111", lw=2)
        left.set(yscale="log") if mass.max() > 10 * mass.min() else left.set_ylim(
            0, 1.15 * mass.max()
        )
        ratio, when = self.mergers["mass_ratio"], clock(run, halos["time"][self.mergers["halo"]])
        lowest = min(ratio.min(initial=1) / 2, 0.05)
        for name, rows, colour in (
            ("major", ratio >= MAJOR_RATIO, COLOURS[3]),
            ("minor", ratio < MAJOR_RATIO, COLOURS[0]),
        ):
            if rows.any():
                style = {"s": 25 + 200 * ratio[rows], "c": colour, "zorder": 3, "ec": "white"}
                left.scatter(
                    when[rows],
                    self.masses(self.mergers["halo"][rows])[0],
                    label=f"{name} merger",
                    **style,
                )
                right.scatter(when[rows], ratio[rows], **style)
                right.vlines(when[rows], lowest, ratio[rows], color=colour, lw=1)
        for merger, place in zip(self.mergers, when, strict=True):
            if fronts := self.launched(merger):
                point, text = (place, merger["mass_ratio"]), f"fronts {_listed(fronts)}"
                right.annotate(
                    text, point, (0, 11), textcoords="offset points", ha="center", size="small"
                )
        right.axhline(MAJOR_RATIO, color="0.6", lw=0.8, ls="--")
        right.set(yscale="log", ylim=(lowest, 1.8), xlim=left.get_xlim())
        right.yaxis.set_major_formatter(lambda value, _: f"1:{1 / value:g}")
        left.legend(
            *left.get_legend_handles_labels(),
            title=f"halo {halos['id'][self.rows[-1]]}",
            frameon=False,
            loc="lower right",
        )
        for axes in (left, right):
            time_axis(axes, run, time)
        return figure

    def table(self) -> Table:
        """A row for each of the mergers."""
        halos, mergers = self.forest.halos, self.mergers
        (after, unit), (minor, _) = (
            self.masses(mergers[name]) for name in ("halo", "minor_at_peak")
        )
        columns = {
            "output": [str(each) for each in halos["output"][mergers["halo"]]],
            "when": moments(self.run, halos["time"][mergers["halo"]]),
            "with halo": [str(each) for each in halos["id"][mergers["minor"]]],
            f"its peak mass ({unit})": [as_text(each) for each in minor],
            "mass ratio": [f"1:{as_text(1 / max(each, 1e-30))}" for each in mergers["mass_ratio"]],
            f"mass after ({unit})": [as_text(each) for each in after],
        }
        if self.run.outputs[FRONTS]:
            columns["fronts launched"] = [
                _listed(self.launched(each)) or "none" for each in mergers
            ]
        return Table.of(columns)


def _listed(ids: list[int]) -> str:
    return ", ".join(map(str, ids[:MOST_NAMED])) + ", …" * (len(ids) > MOST_NAMED)
