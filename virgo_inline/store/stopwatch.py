"""What an output costs."""

import resource
import sys
from dataclasses import dataclass, field
from time import perf_counter

from ..parallel.ranks import Ranks

PEAK_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes


@dataclass
class Stopwatch:
    """The output that is being made, and since when."""

    number: int
    started: float = field(default_factory=perf_counter)
    cost: dict[str, float] = field(default_factory=dict)

    def stop(self, ranks: Ranks) -> dict[str, float]:
        """The time so far, and the highest peak memory of any rank, its host's too. Collective."""
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * PEAK_UNIT / 1e6
        seconds, peak = ranks.reduce([perf_counter() - self.started, peak], "MAX").tolist()
        self.cost = {
            "seconds": round(seconds, 3),
            "peak_megabytes": round(peak),
            "ranks": ranks.size,
        }
        return self.cost

    def __str__(self) -> str:
        return "{seconds:.2f} s, {peak_megabytes} MB".format(**self.cost)
