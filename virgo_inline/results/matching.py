"""Labels in the order of a snapshot, or of another program's particles."""

import os
from typing import Any

import numpy as np

from ..errors import VirgoError
from ..inputs.gas import unsigned
from ..inputs.labels import NO_FRONT
from ..inputs.particle_types import GAS
from ..readers.snapshot import Snapshot, open_files


def ids_of(particles: Any, time: float | None) -> np.ndarray:
    """The uint64 IDs of an array, or of the gas of a snapshot that must be from `time`."""
    if isinstance(particles, str | os.PathLike):
        particles = open_files(particles)
    if isinstance(particles, Snapshot):
        if None not in (time, particles.time) and not np.isclose(time or 0, particles.time or 0):
            raise VirgoError(
                f"{particles.path}: is from time {particles.time:g}, and the output from {time:g}"
            )
        particles.require(GAS, ["id"])
        return unsigned(particles.column(GAS, "id"))
    ids = np.asarray(particles)
    if ids.ndim != 1 or ids.dtype.kind not in "iuf":
        raise VirgoError(f"the IDs are {ids.dtype} of shape {ids.shape}; give one number for each")
    if ids.dtype.kind != "f":
        return unsigned(ids)
    # yt holds IDs as floats, which have gaps from some size on.
    if not ((ids >= 0) & (ids < 2.0 ** (np.finfo(ids.dtype).nmant + 1)) & (ids % 1 == 0)).all():
        raise VirgoError(f"the IDs are not all whole numbers that {ids.dtype} holds exactly")
    return ids.astype(np.uint64)


def in_order_of(ids: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A row for each of the IDs, from labels in order of `id`. Other gas is not shocked."""
    known, order = labels["id"].copy(), np.argsort(ids)  # searching in order spares the cache
    wanted = ids[order]
    rows = np.searchsorted(known, wanted)
    found = np.flatnonzero(rows < len(known))
    found = found[known[rows[found]] == wanted[found]]
    rows = rows[found]
    is_repeated = np.r_[known[1:] == known[:-1], False][rows] | (np.diff(rows, append=-1) == 0)
    if is_repeated.any():
        raise VirgoError(
            f"several particles have the ID {known[rows[is_repeated.argmax()]]}, "
            "so their labels cannot be told apart"
        )
    result = np.zeros(len(ids), labels.dtype)
    result["id"], result["shock_id"] = ids, NO_FRONT
    result[order[found]] = labels[rows]
    return result
