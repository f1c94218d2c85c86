"""Linking, growth and tracking, each alone on tables that are small enough to read."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from virgo_inline import LinkingSettings
from virgo_inline.fronts.growth import PIECE, SEAM, grow
from virgo_inline.fronts.linking import PatchGraph
from virgo_inline.fronts.patches import DRAFT
from virgo_inline.fronts.state import FrontState
from virgo_inline.fronts.tracking import LIVE, MISSED, Groups, Overlaps, track
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.parallel.sums import Totals

FLAT, CREASE = 0.02, 0.3  # the mean angle of a seam's edges


def square(corner, side=10, normal=(0, 0, 1), mach=3.0, **columns):
    """Patches one smoothing length apart, in a plane of z."""
    patches = np.zeros(side**2, DRAFT)
    patches["position"] = np.indices((side, side, 1)).reshape(3, -1).T + corner
    values = {"normal": normal, "mach": mach, "strength": mach - 1, "smoothing_length": 1}
    for name, value in (values | {"count": 20, "cover": 1, "ancestor": -1} | columns).items():
        patches[name] = value
    return patches


def fronts_of(*squares):
    """Each square's group as a letter, or "-" for none."""
    patches = np.concatenate(squares)
    patches["key"] = np.random.default_rng(0).permutation(len(patches))
    PatchGraph(patches, np.zeros(3), Ranks()).link(LinkingSettings())
    groups = np.split(patches["group"], np.cumsum([len(each) for each in squares[:-1]]))
    return letters([int(np.median(each)) for each in groups])


def letters(groups):
    names = list(dict.fromkeys(each for each in groups if each >= 0))
    return "".join("-" if each < 0 else "abcdef"[names.index(each)] for each in groups)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ({"corner": (10, 0, 0)}, "aa"),
        ({"corner": (14, 0, 0)}, "ab"),
        ({"corner": (14, 0, 0), "side": 4}, "a-"),
        ({"corner": (0, 0, 0.5), "normal": (0, 0, -1)}, "ab"),
        ({"corner": (10, 0, 0), "mach": 30.0}, "ab"),
        ({"corner": (10, 0, 0), "mach": 5.0, "is_accretion": True}, "ab"),
    ],
)
def test_what_links(second, expected):
    assert fronts_of(square((0, 0, 0)), square(**second)) == expected


def test_the_accretion_web_links_whatever_its_normals():
    sides = (square((0, 0, z), normal=(0, 0, z), is_accretion=True) for z in (0.5, -0.5))
    assert fronts_of(*sides) == "aa"


def grown(pieces, seams, ranks=1):
    """From (area, Mach - 1, ancestor) of each piece, and (first, second, saddle, angle, step)."""
    rows = [
        (at, 0, area, area, area * mean, old, at) for at, (area, mean, old) in enumerate(pieces)
    ]
    inner = [(at, at, 9, FLAT, 0) for at in range(len(pieces))]
    edges = [
        (one, two, 0, 10, 10, saddle, saddle if angle == FLAT else -1, 10 * angle, 10 * step)
        for one, two, saddle, angle, step in [*seams, *inner]
    ]
    parts = np.array(rows * ranks, PIECE)
    parts["cover"] /= ranks
    return letters(grow(parts, np.array(edges * ranks, SEAM), LinkingSettings())[0][: len(pieces)])


@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize(
    ("ancestors", "area", "saddle", "angle", "step", "expected"),
    [
        ((-1, -1), 50, 1.9, FLAT, 0, "aa"),
        ((-1, -1), 50, 0.5, FLAT, 0, "ab"),  # a valley
        ((-1, -1), 50, 1.9, CREASE, 0, "ab"),
        ((-1, -1), 10, 0.5, CREASE, 0, "aa"),  # too small to stand alone
        ((7, 7), 50, 1.9, CREASE, 0, "aa"),
        ((7, 8), 50, 1.9, FLAT, 0.6, "ab"),  # two fronts, one above the other
        ((7, 8), 50, 1.9, FLAT, 0.1, "aa"),  # they have merged
    ],
)
def test_which_seams_close(ancestors, area, saddle, angle, step, expected, ranks):
    pieces = [(100, 2, ancestors[0]), (area, 2, ancestors[1])]
    assert grown(pieces, [(0, 1, saddle, angle, step)], ranks) == expected


def test_a_weak_piece_goes_to_the_front_that_it_touches_most_strongly():
    pieces = [(100, 2, -1), (20, 0.3, -1), (100, 2, -1), (20, 2, -1)]
    assert grown(pieces, [(0, 1, 0.2, FLAT, 0), (1, 2, 0.3, FLAT, 0)]) == "abb-"


def tracked(state, time, areas, overlaps, travel=0.0):
    """From each group's area, and the (group, source, ID, area) of each overlap."""
    ones, columns = np.ones(len(areas)), np.array(overlaps, int).reshape(-1, 4).T
    products = np.tile(np.diag([100.0, 0, 0, 0]), (len(overlaps), 1, 1))
    found = Overlaps(*columns, products, products[:, 0] * travel)
    ids, state = track(
        state, Groups(np.array(areas, float), ones, ones, ones < 0), found, time, True
    )
    events = state.events[state.events["event_time"] == time]
    return ids.tolist(), events[["event", "shock_id", "other_id"]].tolist(), state


def test_a_split_a_merger_and_a_return():
    ids, events, state = tracked(FrontState(), 0, [200], [])
    assert (ids, events) == ([0], [("birth", 0, -1)])
    ids, events, state = tracked(state, 1, [90, 80], [(0, LIVE, 0, 60), (1, LIVE, 0, 80)])
    assert (ids, events) == ([1, 0], [("split", 1, 0)])
    ids, events, state = tracked(state, 2, [200], [(0, LIVE, 0, 80), (0, LIVE, 1, 90)])
    assert (ids, events) == ([1], [("merger", 0, 1)])
    ids, events, state = tracked(state, 3, [99, 90], [(0, LIVE, 1, 5), (1, MISSED, 0, 70)])
    assert (ids, events) == ([2, 0], [("birth", 2, -1), ("return", 0, -1), ("missed", 1, -1)])


def test_errors_of_short_intervals_cancel_in_the_speed(random):
    times = np.linspace(0, 1, 101)
    places, state = 2 * times + random.normal(0, 0.01, 101), tracked(FrontState(), 0, [200], [])[2]
    for time, travel in zip(times[1:], np.diff(places), strict=True):
        state = tracked(state, time, [200], [(0, LIVE, 0, 200)], travel)[2]
    assert state.tracks["speed"] == pytest.approx([2], rel=0.05)


@given(st.integers(0, 2**32), st.integers(-80, 80))
def test_totals_of_any_size_do_not_depend_on_order(seed, exponent):
    random = np.random.default_rng(seed)
    group, values = random.integers(3, size=200), random.lognormal(0, 3, 200) * 10.0**exponent
    order = random.permutation(200)
    (sums,), (again,) = (
        Totals(group[at], 4, Ranks()).sums(values[at]) for at in (order, order[::-1])
    )
    assert sums.tolist() == again.tolist()
    assert sums == pytest.approx(np.bincount(group, values, 4), rel=1e-7, abs=0)
