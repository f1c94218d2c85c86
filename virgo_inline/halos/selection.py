"""A few chosen members of each halo, however its members are spread over ranks."""

from functools import partial

import numpy as np

from ..geometry.threads import by_rows, in_parts, sort_in_place, taken
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering


class Lowest:
    """Up to `most` members of each halo, by lowest `key` and then `tie`. Collective.

    Attributes
    ----------
    halo : for each chosen member of this rank's haloes, in order, that halo's own row
    """

    def __init__(
        self,
        halo: np.ndarray,
        key: np.ndarray,
        tie: np.ndarray,
        most: int,
        numbering: Numbering,
        ranks: Ranks,
    ) -> None:
        self._sent = _lowest(halo, key, tie, most)
        self._route, self.halo = numbering.locate(taken(halo, self._sent))
        self._kept: np.ndarray | slice = slice(None)
        if ranks.size > 1:
            self._kept = _lowest(self.halo, self.values(key), self.values(tie), most)
            self.halo = self.halo[self._kept]

    def values(self, of_members: np.ndarray) -> np.ndarray:
        """Those of the chosen members, from wherever they are. Collective."""
        return self._route.send(taken(of_members, self._sent))[self._kept]


def _lowest(halo: np.ndarray, key: np.ndarray, tie: np.ndarray, most: int) -> np.ndarray:
    """The rows of each halo's lowest, in order of halo, key and tie."""
    # One word holds the halo, the rounded key and the row, and sorts many times as fast as columns.
    row_bits, halo_bits = (int(each).bit_length() for each in (len(halo), halo.max(initial=0)))
    key_bits = min(63 - row_bits - halo_bits, 32)

    def words(part: slice) -> np.ndarray:
        with np.errstate(over="ignore"):
            bits = (key[part].astype(np.float32) + np.float32(0)).view(np.int32)  # no negative zero
        rounded = (bits ^ (bits >> 31 | -(2**31))).view(np.uint32) >> 32 - key_bits  # keys' order
        word = (halo[part].astype(np.int64) << key_bits | rounded) << row_bits
        return word | np.arange(part.start, part.stop)

    sort_in_place(word := by_rows(words, len(halo)))
    settle = partial(_settle, word, row_bits, key_bits, key, tie, most)
    return np.concatenate(in_parts(settle, len(word)))


def _settle(
    word: np.ndarray,
    row_bits: int,
    key_bits: int,
    key: np.ndarray,
    tie: np.ndarray,
    most: int,
    part: slice,
) -> np.ndarray:
    """That for the haloes whose sorted words end in a part."""
    shift = row_bits + key_bits
    first, last = (
        word.searchsorted(word[at] >> shift << shift) if at < len(word) else at
        for at in (part.start, part.stop)
    )
    rounded, order = word[first:last] >> row_bits, word[first:last] & 2**row_bits - 1
    same = np.flatnonzero(rounded[1:] == rounded[:-1])
    places = np.union1d(same, same + 1)
    rows = order[places]
    order[places] = rows[np.lexsort((tie[rows], key[rows], rounded[places]))]
    halo, is_kept = rounded >> key_bits, np.ones(len(order), bool)
    is_kept[most:] = halo[most:] != halo[: max(len(order) - most, 0)]
    return order[is_kept]
