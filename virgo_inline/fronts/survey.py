"""From grouped patches to each particle's shock, and each patch's area and powers."""

import numpy as np

from ..geometry.compiled import plain
from ..inputs.gas import Detections
from ..inputs.labels import Labels, Shocks
from ..parallel.neighbourhood import Neighbourhood
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..physics.frame import Frame
from ..physics.injection import Injection
from ..physics.powers import ELEMENT, POWERS, flux_shares, kinetic_flux
from ..tables import conformed, exact_sums
from .columns import Columns
from .kinds import are_accretion
from .thresholds import HIGHEST_RATIO, MOST_CORRECTION, RIM_EXCESS, VOTE_RADIUS, VOTERS
from .voting import Voters, vote

PRIOR = 1e-3  # the particles' worth with which a patch's own flux counts, in case it has none
SUM_SCALE = 2.0**12  # so that exact sums also resolve small efficiencies


class Survey:
    """Lets the patches of all ranks vote for this rank's particles. All methods are collective."""

    def __init__(
        self,
        gas: Detections,
        patches: np.ndarray,
        numbering: Numbering,
        rows: np.ndarray,
        box: np.ndarray,
        ranks: Ranks,
    ) -> None:
        """`rows` are those of the DRAFT `patches` that are in a shock."""
        self._gas, self._patches, self._rows, self._box = gas, patches, rows, box
        radius, own = VOTE_RADIUS * plain(gas.smoothing_length), patches[rows]
        self._near = near = Neighbourhood(
            ranks, box, own["position"], own["key"], gas.position, radius, VOTERS, ordered=False
        )
        voters = near.extend(own)
        self._votes = vote(gas, near.rows, Voters.of(voters, voters["group"], box))
        near.rows = near.rows[:0].copy()  # the largest array of a refresh
        self._voted = np.flatnonzero(self._votes.patch >= 0)
        self._route, self._arrivals = numbering.locate(near.extend(numbering.own[rows]))
        self._weight = np.ones(len(self._voted))
        if gas.area is not None:
            hsml = gas.smoothing_length[self._voted] / self._of_patch(patches["smoothing_length"])
            self._weight = (gas.area[self._voted] * hsml**2).clip(0, HIGHEST_RATIO)

    def measure_areas(self, columns: Columns) -> None:
        """Fill in the patches' `area`, `curvature` and `height`."""
        patches = self._patches
        if self._gas.area is None:
            patches["area"] = patches["cover"] / RIM_EXCESS * patches["smoothing_length"] ** 2
            columns.measure_shapes(patches["count"].astype(np.float64))
            return
        area = (self._sums(self._weight[:, None])[:, 0] + PRIOR) * patches["smoothing_length"] ** 2
        columns.measure_shapes(area)
        is_smooth = (patches["group"] >= 0) & ~patches["is_accretion"] & columns.fit_box()
        corrected = patches["area"].clip(area / MOST_CORRECTION, area * MOST_CORRECTION)
        patches["area"] = np.where(is_smooth, corrected, area)

    def shocks(self) -> tuple[Shocks, np.ndarray]:
        """Each particle's shock, once the patches have IDs, and its height in the layer in h."""
        patches = self._near.extend(self._patches[self._rows])
        return self._votes.shocks(self._gas, Voters.of(patches, patches["shock_id"], self._box))

    def measure_powers(self, labels: Labels, injection: Injection) -> None:
        """Fill in the patches' POWERS, from the mean fluxes of the particles that they won."""
        patches, rows, settings = self._patches, self._voted, injection.settings
        own = kinetic_flux(patches["mach"] * patches["sound_speed"], patches["upstream_density"])
        with np.errstate(all="ignore"):
            flux = kinetic_flux(labels.shock_speed[rows], labels.upstream_density[rows])
            flux /= self._of_patch(own)
        shares = flux_shares(
            labels.mach[rows],
            labels.proton_efficiency[rows],
            labels.electron_efficiency[rows],
            settings,
        )
        shares *= (self._weight * np.nan_to_num(flux).clip(0, HIGHEST_RATIO))[:, None]
        sums = self._sums(np.column_stack([self._weight, shares]))
        prior = np.zeros((len(patches), len(POWERS)))
        mach = patches["mach"][self._rows]
        protons, electrons = injection.apply(mach, None, None)
        prior[self._rows] = flux_shares(mach, protons, electrons, settings)
        means = (sums[:, 1:] + PRIOR * prior) / (sums[:, :1] + PRIOR)
        for name, values in zip(POWERS, means.T, strict=True):
            patches[name] = values * own * patches["area"]

    def elements(self, labels: Labels, injection: Injection, frame: Frame) -> np.ndarray:
        """The finest ELEMENTs of all shocks: our finder's particles, or else the patches."""
        gas, mach = self._gas, labels.mach
        if gas.area is None:
            return conformed(self._patches[self._rows], ELEMENT)
        elements = np.zeros(len(gas), ELEMENT)
        elements["shock_id"], elements["mach"] = labels.shock_id, mach
        elements["area"] = gas.area * np.square(gas.smoothing_length, dtype=np.float64)
        elements["is_accretion"] = are_accretion(mach, labels.shock_speed / mach, frame)
        power = kinetic_flux(labels.shock_speed, labels.upstream_density) * elements["area"]
        efficiencies = labels.proton_efficiency, labels.electron_efficiency
        shares = flux_shares(mach, *efficiencies, injection.settings)
        for name, share in zip(POWERS, shares.T, strict=True):
            elements[name] = share * power
        return elements

    def spans(self, labels: Labels) -> np.ndarray:
        """The root of the area with which each particle counts in the catalogue's powers."""
        gas, area = self._gas, np.zeros(len(self._gas))
        each = self._patches["area"] / (self._sums(self._weight[:, None])[:, 0] + PRIOR)
        area[self._voted] = self._of_patch(each)
        area[self._voted] *= self._weight
        if gas.area is not None:  # unresolved shocks are summed over their `elements`
            own = gas.area * np.square(gas.smoothing_length, dtype=np.float64)
            area = np.where(labels.shock_id < 0, own, area)
        return np.sqrt(area).astype(np.float32)

    def _of_patch(self, values: np.ndarray) -> np.ndarray:
        """From a value for each own patch, that of each voted particle's patch on any rank."""
        return self._near.pick(self._votes.patch[self._voted], values, self._rows)

    def _sums(self, terms: np.ndarray) -> np.ndarray:
        """For each own patch, the sums of the `(n, m)` terms of the particles that it has won."""
        voters = len(self._rows) + self._near.ghost_count
        parts = exact_sums(self._votes.patch[self._voted], SUM_SCALE * terms, voters)
        return exact_sums(self._arrivals, self._route.send(parts), len(self._patches)) / SUM_SCALE
