"""One output's haloes: list their members, count what they share with the last few, and write.

Nothing is kept in memory between outputs. The window of histories is the run folder's last files.
"""

from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np

from ..errors import VirgoError
from ..inputs.digests import digest_fields
from ..inputs.members import MEMBER_FIELDS, Members
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..settings import HaloSettings, Settings, UnitSettings
from ..store.folder import HALOS, Output, latest_before
from ..store.schemas import MAIN, RULE
from ..store.stopwatch import Stopwatch
from ..store.writer import RunWriter
from ..tables import exact_sums
from .finder import find_groups
from .histories import (
    NARROW_BITS,
    WIDE_BITS,
    Histories,
    arrange,
    count_members,
    nesting_of,
    overlapping_pairs,
    renumbered,
    shared_pairs,
)
from .links import find_host_halos, link, past_of
from .memberships import Memberships
from .numbers import memberships_of
from .spacing import mean_spacing

MOST_HALOS = 2**30  # what a code has room for
# Bits that no counter touches. Where an ID has any, the top two of 32 may be plain IDs' too.
NARROW_IDS = np.uint64(2**60 - 2**32 + 2**29)


def output_halos(
    output: Stopwatch,
    time: float,
    source: Members | Memberships,
    box: np.ndarray,
    settings: Settings,
    writer: RunWriter,
    ranks: Ranks,
) -> tuple[int, int]:
    """Write an output; count its haloes, and those with a progenitor. Collective."""
    options, number = settings.halos, output.number
    writer.claim(HALOS, identity(box, options))
    window = ranks.from_first(lambda: _window(writer.outputs(HALOS), number, time, options.max_gap))
    ranks.fill_cache(warm_up)
    source = source.checked(ranks) if isinstance(source, Members) else source
    record: dict[str, Any] = {"time": time, "inputs": digest_halos(source, ranks)}
    if isinstance(source, Members):
        source = _memberships(source, box, options, settings.units, ranks)
    halos, numbering = source.halos, Numbering(ranks, len(source.halos))
    if numbering.total >= MOST_HALOS:
        raise VirgoError(f"there are {numbering.total} haloes in one output; the limit is 2^30")
    # Counted before they are arranged: GIZMO's split particles share an ID, which is kept once.
    held, sizes = count_members(source.code)
    histories = arrange(source.particle, source.code, ranks)
    del source

    # Counting needs arrays with a row per halo, so it numbers only those that are met here.
    met, local = renumbered(histories)
    distinct, nested = nesting_of(local)
    halos["particles"] = exact_sums(*numbering.collect(held, sizes)[::-1], len(halos))
    pairs, shared = overlapping_pairs(local.take(nested))
    find_host_halos(
        halos, numbering, *_total(met[pairs], shared, 1, numbering), options.containment
    )
    is_wide = np.bitwise_or.reduce(histories.particle) & NARROW_IDS > 0
    record |= {
        "particles": ranks.offset(distinct)[1],
        "wide_ids": bool(ranks.reduce(int(is_wide))),
        "shares": ranks.counts(len(histories.code)).tolist(),
        "units": asdict(settings.units),
    }
    rules, record["transactions"] = _mine(
        window, halos, numbering, met, local, record, options, ranks
    )
    linked = ranks.offset(int((rules["link"] == MAIN).sum()))[1]
    tables = {"halos": halos, "rules": rules, "members": histories.particle}
    writer.write(HALOS, output, record, tables | {"member_codes": histories.code})
    return numbering.total, linked


def identity(box: np.ndarray, settings: HaloSettings) -> dict[str, Any]:
    """What all outputs of one run have in common."""
    return {"box": box.tolist()} | asdict(settings)


def digest_halos(source: Members | Memberships, ranks: Ranks) -> dict[str, int]:
    """A digest for each field of the input. Collective."""
    if isinstance(source, Members):
        columns = {name: each for name, each in vars(source).items() if np.ndim(each)}
        return digest_fields(columns, "id", list(MEMBER_FIELDS), ranks)
    members = {"code": source.code, "members": source.particle}
    halos = {name: source.halos[name] for name in ("id", "mass", "position")}
    digests = digest_fields(halos, "id", list(halos), ranks)
    return digests | digest_fields(members, "code", ["members"], ranks)


def format_1_fingerprint(source: Members | Memberships, ranks: Ranks) -> int:
    """What runs of format 1 have in place of the digests. Collective."""
    return int(ranks.reduce(source.checksum())) % 2**53


def stored_histories(output: Output, shares: list[int], ranks: Ranks) -> Histories:
    """This rank's memberships of a finished output. Collective."""
    names = "members", "member_codes"
    if len(shares) != ranks.size:
        return arrange(output.share(names[0], ranks), output.share(names[1], ranks), ranks)
    first = sum(shares[: ranks.rank])
    return Histories(*(output.rows(name, first, first + shares[ranks.rank]) for name in names))


def _window(outputs: list[Output], number: int, time: float, max_gap: int) -> list[Output]:
    """The outputs that this one is linked to, latest first."""
    last = latest_before(outputs, time, number)
    return outputs[: outputs.index(last) + 1][::-1][: max_gap + 1] if last else []


def _memberships(
    members: Members, box: np.ndarray, settings: HaloSettings, units: UnitSettings, ranks: Ranks
) -> Memberships:
    if members.group is None or settings.finder == "fof":
        if members.position is None:
            raise VirgoError("friends-of-friends needs the members' positions")
        length = settings.linking_length * (
            settings.spacing or mean_spacing(members, box, units, ranks)
        )
        members = find_groups(members, length, settings.min_size, box, ranks)
    return memberships_of(members, settings.objects, box, ranks)


def _mine(
    window: list[Output],
    halos: np.ndarray,
    numbering: Numbering,
    met: np.ndarray,
    histories: Histories,
    record: dict[str, Any],
    settings: HaloSettings,
    ranks: Ranks,
) -> tuple[np.ndarray, int]:
    """The rules that end in this output, and the particles in a halo here or just before."""
    is_open, since = np.ones(len(halos), bool), list[np.ndarray]()
    rules, transactions = [np.empty(0, RULE)], record["particles"]
    for gap, output in enumerate(window):
        facts = ranks.from_first(output.record)
        family_bits = WIDE_BITS if facts["wide_ids"] or record["wide_ids"] else NARROW_BITS
        if gap:
            # Nearer outputs come first: only haloes still without a progenitor look further back.
            wanted = np.repeat(numbering.fetch(met, is_open), 2)
            histories = histories.take(np.flatnonzero(wanted[histories.code]))
        pairs, shared, in_both = shared_pairs(
            stored_histories(output, facts["shares"], ranks),
            histories,
            family_bits * settings.generations,
        )
        if not gap:
            transactions += facts["particles"] - ranks.offset(in_both)[1]
        pairs[:, 1], past = met[pairs[:, 1]], past_of(output, since, ranks)
        pairs, shared = _total(pairs, shared, settings.min_shared, past.numbering)
        found, linked = link(past, halos, numbering, pairs, shared, settings)
        rules.append(found)
        is_open[linked] = False
        since.insert(0, output.share("rules", ranks))
    return np.concatenate(rules), transactions


def _total(
    pairs: np.ndarray, counts: np.ndarray, least: int, numbering: Numbering
) -> tuple[np.ndarray, np.ndarray]:
    """Add up all ranks' counts where each pair's first halo is; keep those that reach `least`."""
    route = numbering.route(pairs[:, 0])
    keys, place = np.unique(route.send(pairs[:, 0] << 32 | pairs[:, 1]), return_inverse=True)
    counts = np.bincount(place, route.send(counts), len(keys)).astype(np.int64)
    return np.column_stack(np.divmod(keys[counts >= least], 2**32)), counts[counts >= least]


@cache
def warm_up() -> None:
    """Use every kernel of an output once."""
    ranks, box, ids = Ranks(), np.ones(3), np.arange(4, dtype=np.uint64)
    members = Members(ids, type=np.array([0, 1, 1, 1]), position=np.zeros((4, 3)))
    catalogue = _memberships(members, box, HaloSettings(min_size=1), UnitSettings(), ranks)
    overlapping_pairs(histories := arrange(catalogue.particle, catalogue.code, ranks))
    count_members(histories.code)
