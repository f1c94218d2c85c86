"""How many threads a rank may use without taking cores from others."""

import ctypes
import os
from collections import Counter

from ..geometry.threads import own_cores
from .ranks import Ranks

MOST_THREADS = 16  # by default: the steps that run on one thread leave little to gain beyond


def default_threads(ranks: Ranks) -> int:
    """The host's OpenMP count, but no more than this rank's share of its cores. Collective."""
    cores = own_cores()
    users = Counter(core for theirs in ranks.on_this_node(cores) for core in theirs)
    share = int(round(sum(1 / users[core] for core in cores), 6))
    return max(min(share, _openmp_threads() or share, MOST_THREADS), 1)


def _openmp_threads() -> int:
    """What the host's OpenMP runtime says, or else the variable for it; 0 without either."""
    if ask := getattr(ctypes.CDLL(None), "omp_get_max_threads", None):
        return int(ask())
    outermost = os.getenv("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0
