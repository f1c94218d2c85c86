"""One output's haloes: list their members, count what they share with the last few, and write.

Nothing is kept in memory between outputs. The window of histories is the run folder's last files.
"""

from dataclasses import asdict, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..errors import VirgoError
from ..geometry.hashing import hash_columns, hash_values
from ..inputs.digests import digest_fields
from ..inputs.gas import unsigned
from ..inputs.members import Members
from ..inputs.particle_types import DARK_MATTER
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..progress import doing
from ..settings import HaloSettings, Settings, UnitSettings
from ..store.folder import HALOS, Output, latest_before
from ..store.halo_schemas import HALO, MAIN, PROPERTIES, RULE, SPHERES
from ..store.stopwatch import Stopwatch
from ..store.writer import RunWriter
from ..tables import columns_of, exact_sums
from .centres import SAMPLE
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
# Further fields would make the inputs of stored runs look like other ones.
DIGESTED = ("id", "group", "subhalo", "type", "position", "mass")


class Stored(NamedTuple):
    """Where an output keeps some `Histories`: their tables, and the record of each rank's rows."""

    tables: tuple[str, str]
    shares: str


MEMBERS = Stored(("members", "member_codes"), "shares")
CORES = Stored(("cores", "core_codes"), "core_shares")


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
    if is_measured := isinstance(source, Members):
        source = _memberships(source, time, box, settings, ranks)
    halos, numbering = source.halos, Numbering(ranks, len(source.halos))
    if numbering.total >= MOST_HALOS:
        raise VirgoError(f"there are {numbering.total} haloes in one output; the limit is 2^30")
    # Counted before they are arranged: GIZMO's split particles share an ID, which is kept once.
    held, sizes = count_members(source.code)
    histories = arrange(source.particle, source.code, ranks)
    cores = None
    if source.cores is not None and options.cores:
        cores = arrange(*source.cores, ranks)
        halos["core"] = _sizes(*count_members(cores.code), numbering)
        record[CORES.shares] = ranks.counts(len(cores.code)).tolist()
    del source

    # Counting needs arrays with a row per halo, so it numbers only those that are met here.
    met, local = renumbered(histories)
    distinct, nested = nesting_of(local)
    halos["particles"] = _sizes(held, sizes, numbering)
    pairs, shared = overlapping_pairs(local.take(nested))
    pairs, counts = _total(met[pairs], shared[:, None], 1, numbering)
    find_host_halos(halos, numbering, pairs, counts[:, 0], options.containment)
    if is_measured and ranks.reduce(int((halos["host"][halos["level"] == 0] >= 0).sum())):
        for name in (*SPHERES, *SPHERES.values()):  # nested groups give particles several rows
            halos[name] = np.nan
    is_wide = np.bitwise_or.reduce(histories.particle) & NARROW_IDS > 0
    record |= {
        "particles": ranks.total(distinct),
        "wide_ids": bool(ranks.reduce(int(is_wide))),
        MEMBERS.shares: ranks.counts(len(histories.code)).tolist(),
        "units": asdict(settings.units),
    }
    rules, record["transactions"] = _mine(
        window, halos, numbering, met, local, record, options, ranks
    )
    linked = ranks.total(int((rules["link"] == MAIN).sum()))
    tables = {"halos": _known(halos, ranks), "rules": rules}
    tables |= dict(zip(MEMBERS.tables, histories, strict=True))
    tables |= dict(zip(CORES.tables, cores or (), strict=False))
    writer.write(HALOS, output, record, tables)
    return numbering.total, linked


def identity(box: np.ndarray, settings: HaloSettings) -> dict[str, Any]:
    """What all outputs of one run have in common."""
    return {"box": box.tolist()} | asdict(settings)


def digest_halos(source: Members | Memberships, ranks: Ranks) -> dict[str, int]:
    """A digest for each field of the input. Collective."""
    if isinstance(source, Members):
        columns = {name: each for name, each in vars(source).items() if np.ndim(each)}
        return digest_fields(columns, "id", list(DIGESTED), ranks)
    members = {"code": source.code, "members": source.particle}
    halos = {name: source.halos[name] for name in ("id", "mass", "position")}
    digests = digest_fields(halos, "id", list(halos), ranks)
    return digests | digest_fields(members, "code", ["members"], ranks)


def format_1_fingerprint(source: Members | Memberships, ranks: Ranks) -> int:
    """What runs of format 1 have in place of the digests. Collective."""
    if isinstance(source, Memberships):
        terms = np.array([source.particle.sum(), source.code.view(np.uint32).sum()], np.uint64)
    elif source.position is not None and source.group is None:
        terms = hash_values(unsigned(source.id)) * hash_columns(source.position[:, 0])
    else:
        terms = hash_values(unsigned(source.id)) * (np.asarray(source.group).astype(np.uint64) + 1)
    return int(ranks.reduce(terms.sum())) % 2**53


def stored_histories(
    output: Output, which: Stored, record: dict[str, Any], ranks: Ranks
) -> Histories:
    """This rank's memberships of a finished output. Collective."""
    names, shares = which.tables, record[which.shares]
    if len(shares) != ranks.size:
        return arrange(output.share(names[0], ranks), output.share(names[1], ranks), ranks)
    first = sum(shares[: ranks.rank])
    return Histories(*(output.rows(name, first, first + shares[ranks.rank]) for name in names))


def _window(outputs: list[Output], number: int, time: float, max_gap: int) -> list[Output]:
    """The outputs that this one is linked to, latest first."""
    last = latest_before(outputs, time, number)
    return outputs[: outputs.index(last) + 1][::-1][: max_gap + 1] if last else []


def _memberships(
    members: Members, time: float, box: np.ndarray, settings: Settings, ranks: Ranks
) -> Memberships:
    options = settings.halos
    if members.group is None or options.finder == "fof":
        if members.position is None:
            raise VirgoError("friends-of-friends needs the members' positions")
        spacing = options.spacing or mean_spacing(members, box, settings.units, ranks)
        is_dark = np.size(members.id) and (members.type is None or DARK_MATTER in members.type)
        if not spacing and ranks.reduce(int(is_dark)):
            raise VirgoError(
                "the mean particle spacing is not known in an open box; set halos.spacing"
            )
        members = find_groups(
            members, options.linking_length * spacing, options.min_size, box, ranks
        )
        settings = replace(settings, halos=replace(options, spacing=spacing))
    return memberships_of(members, time, box, settings, ranks)


@doing("linking haloes")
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
            stored_histories(output, MEMBERS, facts, ranks),
            histories,
            family_bits * settings.generations,
        )
        counts = np.outer(shared, [1, 0])
        if CORES.shares in facts:
            more, in_core, _ = shared_pairs(
                stored_histories(output, CORES, facts, ranks), histories
            )
            pairs, counts = np.vstack([pairs, more]), np.vstack([counts, np.outer(in_core, [0, 1])])
        if not gap:
            transactions += facts["particles"] - ranks.total(in_both)
        pairs[:, 1], past = met[pairs[:, 1]], past_of(output, since, ranks)
        pairs, counts = _total(pairs, counts, settings.min_shared, past.numbering)
        found, linked = link(past, halos, numbering, pairs, counts, settings)
        rules.append(found)
        is_open[linked] = False
        since.insert(0, output.share("rules", ranks))
    return np.concatenate(rules), transactions


def _total(
    pairs: np.ndarray, counts: np.ndarray, least: int, numbering: Numbering
) -> tuple[np.ndarray, np.ndarray]:
    """Add up all ranks' counts where each pair's first halo is; the first must reach `least`."""
    route = numbering.route(pairs[:, 0])
    keys, place = np.unique(route.send(pairs[:, 0] << 32 | pairs[:, 1]), return_inverse=True)
    sums = np.column_stack([np.bincount(place, each, len(keys)) for each in route.send(counts).T])
    rows = np.flatnonzero(sums[:, 0] >= least)
    return np.column_stack(np.divmod(keys[rows], 2**32)), sums[rows].astype(np.int64)


def _sizes(held: np.ndarray, counts: np.ndarray, numbering: Numbering) -> np.ndarray:
    """The members of this rank's haloes, from each rank's counts of some."""
    return exact_sums(*numbering.collect(held, counts)[::-1], numbering.count)


def _known(halos: np.ndarray, ranks: Ranks) -> np.ndarray:
    """The table without the properties that no rank knows."""
    is_known = ranks.reduce([int(np.isfinite(halos[name]).any()) for name in PROPERTIES])
    unknown = {name for name, known in zip(PROPERTIES, is_known, strict=True) if not known}
    return columns_of(halos, [name for name in HALO.names or () if name not in unknown])


@cache
def warm_up() -> None:
    """Use every kernel of an output once."""
    ranks, box, ids = Ranks(), np.ones(3), np.arange(SAMPLE + 1, dtype=np.uint64)
    kind, position = (ids > 0).astype(int), np.zeros((len(ids), 3))
    members = Members(ids, type=kind, position=position, mass=np.ones(len(ids)))
    units = UnitSettings(1, 1, omega_matter=1, comoving=True)
    settings = Settings(halos=HaloSettings(min_size=1, spacing=1), units=units)
    catalogue = _memberships(members, 1, box, settings, ranks)
    overlapping_pairs(histories := arrange(catalogue.particle, catalogue.code, ranks))
    count_members(histories.code)
