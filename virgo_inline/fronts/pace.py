"""How fast the shocks move and change, which tells when to refresh."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.vectors import dots
from ..parallel.ranks import Ranks
from ..parallel.sums import Totals
from ..physics.frame import Frame
from ..physics.jumps import dissipated_share
from ..physics.powers import kinetic_flux
from .state import FrontState, tracks_of
from .thresholds import MOST_CHANGE, MOST_COMPRESSION


class Pace(NamedTuple):
    """Of all shocks at one refresh. Rates are per unit of the host's time, and NaN if not known.

    Attributes
    ----------
    dissipation : their power, in any unit
    travel : the smoothing lengths that they go, as a mean by that power
    change : of the power's logarithm, since the refresh before
    """

    time: float = math.nan
    dissipation: float = math.nan
    travel: float = math.nan
    change: float = math.nan

    def after(self, state: FrontState, frame: Frame, ranks: Ranks) -> Pace:
        """That of the next refresh. Collective."""
        patches = state.patches[(state.patches["shock_id"] < 0) | state.are_live(state.patches)]
        tracks = tracks_of(state.tracks, patches["shock_id"])
        speed = patches["mach"] * patches["sound_speed"]
        # A shock that has not been seen to move is taken to go at its speed against the gas.
        is_seen = (patches["shock_id"] >= 0) & np.isfinite(tracks["speed_error"])
        seen = abs(tracks["speed"] + dots(tracks["drift"], patches["normal"]))
        rate = np.where(is_seen, seen, speed * frame.length_per_time) / patches["smoothing_length"]
        flux = np.nan_to_num(kinetic_flux(speed, patches["upstream_density"]), nan=1)
        power = patches["area"] * flux * dissipated_share(patches["mach"], frame.gamma)
        totals = Totals(np.zeros(len(rate), np.intp), 1, ranks)
        moved, total = totals.sums(power * rate, power)[:, 0]
        with np.errstate(all="ignore"):
            travel, change = moved / total, abs(np.log(total / self.dissipation))
            change = (
                self.change if frame.time == self.time else change / abs(frame.time - self.time)
            )
        return Pace(frame.time, float(total), float(travel), float(change))

    def is_due(self, time: float, compression: float, most_travel: float) -> bool:
        """Whether to refresh by then. Where there was no shock, the gas's `compression` decides."""
        if not (elapsed := abs(time - self.time)):
            return False
        if self.dissipation == 0:
            return compression * elapsed > MOST_COMPRESSION
        return not (self.travel * elapsed <= most_travel and self.change * elapsed <= MOST_CHANGE)
