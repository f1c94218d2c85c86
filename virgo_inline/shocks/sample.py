"""A sample of the whole gas, so that a run can show its shocks in their surroundings."""

import numpy as np

from ..fields import WHOLE
from ..geometry.hashing import hash_columns
from ..geometry.vectors import wrapped
from ..inputs.gas import Gas, checked
from ..parallel.ranks import Ranks
from ..store.schemas import GAS_SAMPLE
from ..tables import record_table

SAMPLE_SIZE = 2**16  # particles of all ranks, whatever the run's size: 1.3 MB for each output


def sample_gas(gas: Gas, box: np.ndarray, ranks: Ranks) -> np.ndarray:
    """This rank's rows of a GAS_SAMPLE, which is the same on any ranks. Collective."""
    gas = checked(gas, WHOLE)
    is_gas = np.ones(len(gas), bool) if gas.type is None else gas.type == 0
    share = min(SAMPLE_SIZE / max(int(ranks.reduce(np.count_nonzero(is_gas))), 1), 1)
    gas = gas.take(np.flatnonzero(is_gas & (hash_columns(*gas.position.T) <= share * 2.0**64)))
    mass, density = (each.astype("f4").astype("f8") for each in (gas.mass, gas.density))
    return record_table(
        GAS_SAMPLE,
        position=wrapped(gas.position.astype("f8"), box),
        spacing=np.cbrt(mass / density / share),
        density=density,
    )
