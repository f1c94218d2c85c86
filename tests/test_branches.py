"""What happens along main branches: cores, peaks, mergers, their measures, and the tree files."""

import h5py
import numpy as np
import pytest
import ytree
from commands import exported, refusal, run
from hypothesis import given
from hypothesis import strategies as st
from made_up import HALO_COSMOS
from test_trees import links, mined, rows

from virgo_inline import Forest, Members, Pipeline, Settings, Thresholds, open_run
from virgo_inline.export import halos as halo_export
from virgo_inline.export.text_lines import as_lines
from virgo_inline.results import scratch
from virgo_inline.results.lineage import Lineage
from virgo_inline.results.long_rules import mine_histories
from virgo_inline.results.tree_figures import binned_rules
from virgo_inline.settings import HaloSettings

SUBHALO = 10**12


def with_subhalos(folder, outputs, **options):
    """Each output is a list of groups, and each group a list of subhaloes, most bound first."""
    settings = Settings(halos=HaloSettings(**options), units=HALO_COSMOS)
    with Pipeline(run=folder / "run", settings=settings, box_size=10, fronts=False) as pipeline:
        for number, groups in enumerate(outputs):
            members = [
                (each, group, rank, place)
                for group, subhalos in enumerate(groups)
                for rank, subhalo in enumerate(subhalos)
                for place, each in enumerate(subhalo)
            ]
            *fields, binding = np.array(members, int).reshape(-1, 4).T
            members = Members(*fields, mass=np.full(len(binding), 0.7), binding=binding)
            pipeline.output_halos(number, (number + 1) / 10, members)
    return Forest.read(folder / "run")


def falling_in():
    """A halo of 300 falls into one of 600, is stripped to 30, and merges."""
    large, small = range(1000), range(1000, 1300)
    return [
        [[large[:200]], [small[:100]]],
        [[large[:600]], [small]],
        [[large[:800]], [small[:280]]],
        [[[*large, *small[150:]], small[:150]]],
        [[[*large, *small[30:]], small[:30]]],
        [[[*large, *small]]],
    ]


@pytest.mark.parametrize(("cores", "heir"), [(True, 1), (False, 0)])
def test_a_subhalo_keeps_its_branch_when_it_gets_its_hosts_envelope(tmp_path, cores, heir):
    one, two, envelope = range(100), range(100, 190), range(200, 900)
    outputs = [[[[*one, *envelope], two]], [[[*two, *envelope], one]]]
    found = links(with_subhalos(tmp_path, outputs, cores=cores))
    assert found[0, SUBHALO] == (1, SUBHALO + heir, True)
    assert found[0, SUBHALO + 1] == (1, SUBHALO, cores)


def test_the_core_with_more_behind_it_is_the_main_progenitor(tmp_path):
    one, two, envelope = range(100), range(100, 190), range(200, 900)
    before, swapped = [[[*one, *envelope], two]], [[[*two, *envelope], one]]
    forest = with_subhalos(tmp_path, [before, before, swapped, [[[*one, *two, *envelope]]]])
    branch = forest.main_branch(forest.row(3, SUBHALO))
    assert forest.halos["particles"][branch].tolist() == [890, 100, 800, 800]


def test_peak_infall_formation_and_the_ratio_before_stripping(tmp_path):
    forest = with_subhalos(tmp_path, falling_in())
    satellite, last = forest.halos[[forest.row(4, SUBHALO + 1), forest.row(5, SUBHALO)]]
    names = ["peak_mass_msun", "peak_time", "infall_mass_msun", "infall_time", "formation_time"]
    assert satellite[names].tolist() == pytest.approx([3e12, 0.2, 2.8e12, 0.3, 0.2])
    assert satellite["is_satellite"] and not last["is_satellite"]
    assert last[["formation_time", "last_major_merger_time"]].tolist() == (0.3, 0.6)
    assert np.isnan([last["infall_mass"], satellite["last_major_merger_time"]]).all()
    merger = rows(tmp_path, "mergers.csv")[-1]
    names = "level", "mass_ratio", "is_major", "peak_output", "minor_mass_msun", "redshift"
    assert [float(merger[name]) for name in names] == pytest.approx([1, 0.5, 1, 1, 3e12, 2 / 3])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tree_0_0_0.dat", "forest.h5"])
def test_one_object_is_one_tree(tmp_path, name):
    with_subhalos(tmp_path, falling_in()[:5])
    exported(tmp_path / "run")
    central, satellite = arbor = ytree.load(f"{tmp_path}/run_export/{name}")
    assert list(central["prog", "pid"]) == [-1] * 5
    assert list(satellite["prog", "pid"]) == [*central["prog", "uid"][:2], -1, -1, -1]
    masses = satellite["prog", "mass"].to("Msun").d
    assert masses == pytest.approx(np.array([30, 150, 280, 300, 100]) * 1e10, rel=1e-6)
    assert float(satellite["Mpeak"].to("Msun")) == pytest.approx(3e12, rel=1e-6)
    if name == "forest.h5":
        (whole,) = arbor = ytree.load(f"{tmp_path}/run_export/{name}", access="forest")
        assert (arbor.size, len(list(whole["forest"]))) == (1, 10)


def test_the_sussing_measures(tmp_path):
    late = range(5000, 5250)
    outputs = [{0: range(100)}, {0: range(200)}, {0: range(150), 1: late}]
    (quality,) = mined(tmp_path, outputs).quality()[:1]
    beta = 2 / np.pi * np.arctan([3 * 100 / 300, 5 * -50 / 350])
    assert quality.tolist() == pytest.approx(
        (0, 0, 2, 2, 0.5, 2, beta.mean(), beta.std(), (beta[0] - beta[1]) / 2)
    )
    assert float(rows(tmp_path, "tree_quality.csv")[0]["transients"]) == 0.5


@pytest.fixture
def tangled(tmp_path, random):
    """Nested haloes that merge, split, vanish and return, with an output that has none."""
    outputs = []
    for count in (12, 15, 0, 10, 14, 9):
        ends = np.sort(random.choice(900, (count, 2)), axis=1)
        outputs.append(
            {halo: range(low, min(high + 1, low + 150)) for halo, (low, high) in enumerate(ends)}
        )
    return mined(tmp_path, outputs, min_shared=3)


def test_files_are_the_same_from_scratch_files_in_small_pieces(tmp_path, monkeypatch, tangled):
    expected = exported(tmp_path / "run")
    for module, name, value in (
        (scratch, "IN_MEMORY", 0),
        (scratch, "CHUNK", 4),
        (halo_export, "PIECE", 99),
    ):
        monkeypatch.setattr(module, name, value)
    assert exported(tmp_path / "run") == expected
    with h5py.File(tmp_path / "run_export/forest.h5") as file:
        ids, heirs = (file[f"File0/Forests/{name}"][:] for name in ("id", "desc_id"))
        trees = file["File0/TreeInfo"][:]
    assert heirs[np.argsort(ids)].tolist() == tangled.halos["descendant"].tolist()
    roots = np.repeat(trees["TreeRootID"], trees["TreeNhalos"])
    assert roots.tolist() == tangled.follow(tangled.halos["descendant"])[ids].tolist()


def test_parts_of_a_forest_agree_with_the_whole(tmp_path, tangled):
    stored = open_run(tmp_path / "run").outputs["halos"]
    part, names = Forest.of_largest(Lineage(stored), 1), ["output", "id", "formation_time"]
    branches = [
        each.halos[each.main_branch(each.row(5))][names].tolist() for each in (part, tangled)
    ]
    assert branches[0] == branches[1]
    assert len(part.halos) < len(tangled.halos)
    assert links(part).items() <= links(tangled).items()
    assert Forest.outline(stored).mergers().tolist() == tangled.mergers().tolist()


def test_binned_rules_are_those_of_fp_growth(tmp_path, tangled):
    found = binned_rules(Lineage(open_run(tmp_path / "run").outputs["halos"]))
    rules = mine_histories(
        tmp_path / "run", [0, 5], Thresholds(min_confidence=0, max_length=2), "particles"
    )
    expected = [
        (*start, *end, *rule[2:])
        for rule in rules
        for start in rule.antecedent
        for end in rule.consequent
        if start.output < end.output
    ]
    assert np.array(found.tolist()) == pytest.approx(np.array(expected))


@pytest.mark.slow
def test_the_tree_command_with_units_and_its_measures(tmp_path):
    with_subhalos(tmp_path, falling_in())
    words = "virgo-inline", "tree", tmp_path / "run"
    first = run(*words, "--at", 1, "--halo", 1).stdout.splitlines()[0]
    assert first == "output 1: halo 1, 300 particles, 3e+12 Msun, z = 4.00"
    assert run(*words, "--quality").stdout.splitlines()[1].split()[:4] == ["0", "0", "1", "6.0000"]
    assert "output 9 has no halo" in refusal(*words, "--at", 9)


@given(
    st.lists(st.tuples(st.floats(), st.integers(-(2**63), 2**63 - 1), st.integers(0, 2**64 - 1)))
)
def test_numbers_are_written_as_python_writes_them(cells):
    cells += [(each, 0, 0) for each in (0.25, -1e-5, 1.5e-4, 1e10, 9999999999.6, 120.0, 1e100)]
    floats, signed, unsigned = (list(each) for each in zip(*cells, strict=True))
    words = np.array(["µ" * (row % 3) for row in range(len(cells))])
    columns = [np.array(floats), np.array(signed, np.int64), np.array(unsigned, np.uint64), words]
    lines = b"".join(as_lines(columns, ",,,\n", True)).decode().splitlines()
    for line, (value, *whole), word in zip(lines, cells, words, strict=True):
        first, *rest = line.split(",")
        assert rest == [*map(str, whole), word]
        assert (
            float(first) == pytest.approx(value, rel=6e-10, abs=1e-298, nan_ok=True)
            or abs(value) > 1.7e308
        )
    assert [line.partition(",")[0] for line in lines[-7:]] == [
        f"{each:.10g}" for each in floats[-7:]
    ]
