"""What the pictures of one output show: all of its shocks, and the cluster that matters most."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from matplotlib.colors import LogNorm

from ..geometry.vectors import shortest, wrapped
from ..maps.splats import disc_widths
from ..results.emission import POWER
from ..results.host_halos import weights
from ..results.run import Run
from .drawing import COLOURS
from .scales import moments

CLOSE_UP = 6  # the side of a halo's region, in its R200m
LARGEST_CLOSE_UP = 0.6  # as a share of the whole
OTHER_FRONTS = "#7f93a6"


class Region(NamedTuple):
    """A cuboid in the input's unit, and the point through which it is cut."""

    name: str
    centre: np.ndarray
    sides: np.ndarray
    through: np.ndarray
    is_whole: bool
    is_relative: bool = False  # whether its axes count from its centre

    @property
    def is_long(self) -> bool:
        """Whether it is like a shock tube, and so best seen from one side only."""
        return bool(self.sides.max() > 2 * self.sides.min())


@dataclass(frozen=True)
class Subject:
    """The output that the pictures are of."""

    run: Run
    number: int

    @cached_property
    def surface(self) -> np.ndarray:
        """With the unresolved shocks."""
        return self.run.surface(self.number, unresolved=True)

    @cached_property
    def power(self) -> np.ndarray:
        """What each point of that dissipates, in any unit; its area if that is not known."""
        power = np.nan_to_num(self.run.front_output(self.number).patches["dissipated_power"])
        return power if power.any() else self.surface["area"]

    @cached_property
    def gas(self) -> np.ndarray:
        return self.run.front_output(self.number).gas()

    @cached_property
    def halos(self) -> np.ndarray:
        """Those with a position and without a host, from the heaviest on."""
        if (halos := self.run.halos_at(self.number)) is None:
            return np.empty(0, [("id", "u8"), ("mass", "f8"), ("position", "f8", 3)])
        halos = halos[(halos["host"] < 0) & np.isfinite(halos["position"]).all(1)]
        return halos[np.argsort(-weights(halos), kind="stable")]

    @cached_property
    def fronts(self) -> np.ndarray:
        """The output's rows of the catalogue, from the most powerful on."""
        rows = self.run.fronts[self.run.fronts["output"] == self.number]
        place = np.searchsorted(np.r_[-1, rows["shock_id"]], self.surface["shock_id"])
        return rows[np.argsort(-np.bincount(place, self.power, len(rows) + 1)[1:], kind="stable")]

    @cached_property
    def colours(self) -> dict[int, str]:
        """Of the leading fronts, by ID. All others are OTHER_FRONTS."""
        return dict(zip(self.fronts["shock_id"].tolist(), COLOURS, strict=False))

    @cached_property
    def mach_scale(self) -> LogNorm:
        highest = np.quantile(self.surface["mach"], 0.98) if len(self.surface) else 0
        return LogNorm(1, max(1.15 * highest, 2))

    @property
    def is_isolated(self) -> bool:
        """Whether it is a few fronts in open space, as those of one cluster are."""
        return len(self.fronts) <= len(COLOURS) and not self.run.box().any()

    @property
    def shines(self) -> bool:
        """Whether the output has any radio emission."""
        is_known = not self.run.radio_lacks and POWER in (self.surface.dtype.names or ())
        return is_known and bool((self.surface[POWER] > 0).any())

    @cached_property
    def moment(self) -> str:
        return moments(self.run, np.array([self.run.record(self.number)["time"]]))[0]

    @cached_property
    def regions(self) -> list[Region]:
        """The whole; and a close-up, if there is something much smaller to show."""
        box, surface = self.run.box(), self.surface
        if not len(surface):
            return []
        shown = surface[surface["shock_id"] >= 0] if len(self.fronts) else surface
        shown = shown if len(shown) else surface
        margin = 2 * disc_widths(shown)[:, None]
        low, high = (shown["position"] - margin).min(0), (shown["position"] + margin).max(0)
        centre, sides = (
            np.where(box > 0, box, low + high) / 2,
            np.where(box > 0, box, (high - low).max()),
        )
        name, through, side = self._focus()
        whole = Region("all shocks", centre, sides, through, True)
        if not 0 < side < LARGEST_CLOSE_UP * sides.min():
            return [whole]
        if box.all():  # so that no edge cuts through what the close-up shows
            whole = whole._replace(centre=through, is_relative=True)
        return [whole, Region(name, through, np.full(3, side), through, False, True)]

    def radii(self, halos: np.ndarray) -> np.ndarray:
        """The R200m of some of `halos`; NaN where that is not known."""
        return self.run.surroundings.radii(halos) if self.run.surroundings else np.empty(0)

    def sight_line(self, region: Region) -> str:
        """The axis along which the region's shocks are most nearly seen from their edge."""
        rows = self.inside(region, self.surface["position"])
        facing = (
            self.power[rows] @ self.surface["normal"][rows] ** 2 / (self.power[rows].sum() or 1)
        )
        return "xyz"[int((facing - (0, 0, 0.05)).argmin())]  # z unless another is clearly better

    def inside(self, region: Region, position: np.ndarray) -> np.ndarray:
        """The rows of the points that lie in a region."""
        away = shortest(position - region.centre, self.run.box())
        return np.flatnonzero((abs(away) <= region.sides / 2).all(1))

    def _focus(self) -> tuple[str, np.ndarray, float]:
        """The brightest relic's halo, the heaviest halo, or else the strongest internal front."""
        box, halos = self.run.box(), self.halos
        internal = self.fronts[(self.fronts["kind"] != "accretion") & (self.fronts["area"] > 0)]
        if {POWER, "host_halo"} <= set(internal.dtype.names or ()) and len(internal):
            host = int(internal["host_halo"][np.nan_to_num(internal[POWER]).argmax()])
            halos = halos[np.argsort(halos["id"] != host, kind="stable")]
        if len(halos) and (radius := self.radii(halos[:1])[0]) > 0:
            return (
                f"around halo {halos['id'][0]}",
                wrapped(halos["position"][0], box),
                CLOSE_UP * radius,
            )
        if self.is_isolated and len(self.gas):
            emission = (
                self.gas["density"].astype(float) ** 2 * self.gas["spacing"].astype(float) ** 3
            )
            return "", np.average(self.gas["position"], 0, emission), 0
        if len(internal):
            front = internal[0]
            return f"around front {front['shock_id']}", front["centre"], 2 * front["extent"]
        return "", wrapped(self.surface["position"][self.power.argmax()], box), 0
