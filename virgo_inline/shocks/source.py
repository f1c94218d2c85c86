"""Whose shocks a run takes: those that our finder measures in the gas, or the host finder's."""

import logging
from typing import NamedTuple

import numpy as np

from ..errors import VirgoError
from ..fields import NEEDED, OPTIONAL, PLACE, WHOLE, WHOLE_OPTIONAL
from ..geometry.hashing import hash_columns
from ..inputs.digests import digest_fields
from ..inputs.gas import Detections, Gas, checked, detections, given_anywhere, unsigned
from ..parallel.ranks import Ranks
from ..physics.frame import Frame, UnknownUnitsError, require_units
from ..settings import GAS_SHOCKS, HOST_SHOCKS, Settings, UnitSettings
from .finder import ThinnedGasError, find_shocks
from .gradients import with_gradients
from .thresholds import MOSTLY_SHOCKED

log = logging.getLogger("virgo_inline")


class Origin(NamedTuple):
    """Where some detections are from. The source is None if there was no gas to decide it."""

    source: str | None
    units: UnitSettings
    frame: Frame


class ShockSource:
    """A run keeps its first source, since a change would look like a change of its shocks.

    Attributes
    ----------
    name : "gas" or "host"; None until that is decided
    """

    def __init__(self, settings: Settings, box: np.ndarray, ranks: Ranks) -> None:
        self._settings, self._box, self._ranks = settings, box, ranks
        self.name = None if settings.shocks.source == "auto" else settings.shocks.source

    def detect(self, gas: Gas, time: float) -> tuple[np.ndarray, Detections, Origin]:
        """The rows of this rank's shocked particles, and those. Collective; it decides nothing."""
        ranks, settings = self._ranks, self._settings
        units = settings.units.updated(self._units_anywhere(gas))
        origin = Origin(self.name, units, Frame.of(settings, units, time))
        given = set(given_anywhere(gas, list(dict.fromkeys(NEEDED + WHOLE)), "the gas's", ranks))
        if not given:
            return *detections(gas, self._box), origin
        may_yield = self.name is None and given >= set(NEEDED)
        if self.name == HOST_SHOCKS or (may_yield and not self._looks_whole(gas, given)):
            return *detections(gas, self._box), origin._replace(source=HOST_SHOCKS)
        if missing := [name for name in WHOLE if name not in given]:
            others = " and ".join(name for name in ("mach", "normal") if name not in given)
            hint = f", and a shock finder's {others}" if others and not self.name else ""
            raise VirgoError(f"the gas lacks {', '.join(missing)} to find shocks in it{hint}")
        try:
            require_units(settings, units, time)
            found = find_shocks(gas, origin.frame, self._box, ranks)
        except (ThinnedGasError, UnknownUnitsError) as error:  # these come on all ranks alike
            if not may_yield:
                raise
            if ranks.rank == 0:
                level = logging.INFO if isinstance(error, ThinnedGasError) else logging.WARNING
                log.log(level, "taking the host's shocks: %s", error)
            return *detections(gas, self._box), origin._replace(source=HOST_SHOCKS)
        return *found, origin._replace(source=GAS_SHOCKS)

    def with_gradients(self, gas: Gas, time: float) -> Gas:
        """Whole gas, with the gradients that it lacks. Collective."""
        settings = self._settings
        require_units(settings, units := settings.units.updated(self._units_anywhere(gas)), time)
        return with_gradients(gas, Frame.of(settings, units, time), self._box, self._ranks)

    def _looks_whole(self, gas: Gas, given: set[str]) -> bool:
        if not given >= set(WHOLE):
            return False
        gas = checked(gas, NEEDED)
        shocked, total = self._ranks.reduce([np.count_nonzero(gas.mach > 1), len(gas)])
        return bool(shocked <= MOSTLY_SHOCKED * total)

    def _units_anywhere(self, gas: Gas) -> dict[str, float | None]:
        """Those that came with any rank's gas."""
        own = vars(gas.units or UnitSettings())
        highest = self._ranks.reduce(
            [-1.0 if each is None else each for each in own.values()], "MAX"
        )
        return {
            name: each if each >= 0 else None
            for name, each in zip(own, highest.tolist(), strict=True)
        }


def digest_gas(gas: Gas, source: str | None, ranks: Ranks) -> dict[str, int]:
    """A digest for each field that a source uses, of whole gas or of detections. Collective."""
    names = [*WHOLE, *WHOLE_OPTIONAL] if source == GAS_SHOCKS else [*NEEDED, *OPTIONAL]
    gas = checked(gas, PLACE)
    gas = gas if gas.type is None else gas.take(gas.type == 0)
    columns = {name: values for name, values in gas.columns.items() if name in names}
    return digest_fields(columns | {"id": unsigned(gas.id)}, "position", names, ranks)


def format_1_fingerprint(gas: Gas, ranks: Ranks) -> int:
    """What runs of format 1 have in place of the digests. Collective."""
    return int(ranks.reduce(hash_columns(gas.mach, gas.position[:, 0]).sum()) >> np.uint64(11))
