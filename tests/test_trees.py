"""Made-up haloes whose trees are known."""

import csv
import io

import h5py
import numpy as np
import pytest
import ytree
from commands import exported, refusal, run
from hypothesis import given
from hypothesis import strategies as st

from virgo_inline import Forest, Members, Pipeline, Settings, VirgoError
from virgo_inline.settings import HaloSettings


def mined(folder, outputs, kind=1, **options):
    """Each output maps haloes to their particles."""
    settings = Settings(halos=HaloSettings(**options))
    with Pipeline(run=folder / "run", settings=settings) as pipeline:
        for number, halos in enumerate(outputs):
            ids = np.array([each for members in halos.values() for each in members], np.uint64)
            group = np.repeat(np.array(list(halos), int), [len(each) for each in halos.values()])
            members = Members(ids, group, type=np.full(len(ids), kind))
            pipeline.output_halos(number, number + 1, members)
    return Forest.read(folder / "run")


def links(forest):
    """(output, halo) to its descendant's, and whether it is that one's main progenitor."""
    names = forest.halos[["output", "id"]].tolist()
    rules = forest.rules[forest.rules["is_link"]]
    return {names[each["earlier"]]: (*names[each["later"]], each["is_main"]) for each in rules}


def rows(folder, name):
    return list(csv.DictReader(io.StringIO(exported(folder / "run")[name].decode())))


@pytest.mark.slow
def test_a_merger_its_rule_and_its_files(tmp_path):
    forest = mined(
        tmp_path, [{0: range(100), 1: range(100, 150)}, {7: range(10, 160), 8: range(900, 940)}]
    )
    assert links(forest) == {(0, 0): (1, 7, True), (0, 1): (1, 7, False)}
    main = rows(tmp_path, "progenitors.csv")[0]
    measures = [float(main[name]) for name in ("shared", "support", "confidence", "lift", "main")]
    assert measures == pytest.approx([90, 90 / 200, 0.9, 0.9 * 200 / 150, 1])
    assert [float(row["mass_ratio"]) for row in rows(tmp_path, "mergers.csv")] == [0.5]
    with h5py.File(tmp_path / "run_export/halos_001.hdf5") as file:
        assert file["ParticleIDs"][:].tolist() == [*range(10, 160), *range(900, 940)]
        assert file["HaloID"][:].tolist() == [7] * 150 + [8] * 40
    arbor = ytree.load(f"{tmp_path}/run_export/tree_0_0_0.dat")
    assert sorted(len(list(tree["tree"])) for tree in arbor) == [1, 3]
    assert run("virgo-inline", "tree", tmp_path / "run").stdout.splitlines() == [
        "output 1: halo 7, 150 particles",
        "|<- output 0: halo 1, 50 particles",
        "output 0: halo 0, 100 particles",
    ]


@pytest.mark.parametrize(("rule", "main"), [("merit", 1), ("count", 0)])
def test_the_main_progenitor(tmp_path, rule, main):
    outputs = [{0: range(300), 1: range(300, 380)}, {0: range(200, 380)}]
    assert links(mined(tmp_path, outputs, main_progenitor=rule))[0, main] == (1, 0, True)


@pytest.mark.parametrize(("max_gap", "bridged"), [(1, False), (2, True)])
def test_a_missed_halo_is_bridged(tmp_path, max_gap, bridged):
    forest = mined(tmp_path, [{0: range(30)}, {}, {}, {5: range(30)}], max_gap=max_gap)
    assert links(forest) == ({(0, 0): (3, 5, True)} if bridged else {})


def test_a_fly_by_is_no_merger(tmp_path):
    apart = {0: range(500), 1: range(500, 560)}
    forest = mined(tmp_path, [apart, {0: range(560)}, apart])
    assert links(forest) == {(0, 0): (1, 0, True), (1, 0): (2, 0, True), (0, 1): (2, 1, True)}
    assert not len(forest.mergers())


def test_a_host_and_its_subhalo_that_swap_keep_two_branches(tmp_path):
    one, two, envelope = range(100), range(100, 190), range(200, 500)
    everything = [*one, *two, *envelope]
    before, swapped = {0: everything, 1: two}, {0: everything, 1: one}
    forest = mined(tmp_path, [before, swapped, before])
    assert forest.halos["host"].tolist() == [-1, 0, -1, 2, -1, 4]
    assert forest.halos["particles"][forest.main_branch(forest.row(2, 0))].tolist() == [490] * 3
    assert links(forest)[0, 1] == (2, 1, True)


def test_a_split(tmp_path):
    mined(tmp_path, [{0: range(300)}, {0: range(220), 1: range(220, 300)}])
    assert [(row["parent"], row["halo"]) for row in rows(tmp_path, "splits.csv")] == [("0", "1")]


@pytest.mark.parametrize(("first", "bit"), [(0, 31), (2**40, 63)])
@pytest.mark.parametrize(("kind", "shared"), [(0, 40), (1, 15)])
def test_gas_keeps_its_history_when_it_forms_stars(tmp_path, first, bit, kind, shared):
    ids = range(first, first + 40)
    later = [each + 2**bit * (each >= first + 15) for each in ids]
    assert mined(tmp_path, [{0: ids}, {0: later}], kind).rules["shared"].tolist() == [shared]


@given(st.integers(0, 2**32), st.sampled_from([2**8, 2**32, 2**64]))
def test_shared_counts_equal_brute_force(tmp_path_factory, seed, highest):
    random = np.random.default_rng(seed)
    pool = [highest - 1, 0, *random.integers(highest, size=60, dtype=np.uint64).tolist()]
    early, late = (
        {halo: {each for each in pool if random.random() < 0.3} for halo in range(count)}
        for count in random.integers(5, size=2)
    )
    forest = mined(tmp_path_factory.mktemp("brute"), [early, late], min_shared=3)
    ids, rules = forest.halos["id"], forest.rules
    found = zip(ids[rules["earlier"]], ids[rules["later"]], rules["shared"], strict=True)
    counts = [(one, two, len(early[one] & late[two])) for one in early for two in late]
    assert sorted(found) == [each for each in counts if each[2] >= 3]


def test_opengadget3s_numbers(tmp_path):
    group, subhalo = np.array([1, 1, 1, 2, 3, 3]), np.array([0, 1, 2**30, 0, 2**30, 2**30])
    with Pipeline(run=tmp_path) as pipeline:
        members = Members(np.arange(6), group, subhalo, first_group=1, no_group=3)
        pipeline.output_halos(0, 0.5, members)
        with pytest.raises(VirgoError, match="group has shape"):
            pipeline.output_halos(1, 0.6, Members(np.arange(5), group))
    halos = Forest.read(tmp_path).halos
    assert halos[["id", "particles", "host"]].tolist() == [
        (0, 3, -1),
        (1, 1, -1),
        (10**12, 1, 0),
        (10**12 + 1, 1, 0),
        (10**12 + 2, 1, 1),
    ]


@pytest.mark.slow
def test_rules_of_three_haloes(tmp_path):
    mined(tmp_path, [{0: range(40)}, {0: range(10, 60)}, {0: range(20, 100)}])
    for ranks in (1, 2):
        words = "virgo-inline", "rules", tmp_path / "run", "--min-confidence", 0.6, "-o"
        run(*words, tmp_path / "rules.csv", ranks=ranks)
        assert "\n0:0 1:0,2:0,20,0.2,0.666" in (tmp_path / "rules.csv").read_text()
    assert "over 3 " in refusal(*words, tmp_path / "many.csv", "--limit", 3)
