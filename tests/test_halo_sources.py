"""Catalogues and snapshots, through `virgo-inline halos`."""

import h5py
import numpy as np
import pytest
from commands import exported, refusal, run
from made_up import write_blocks
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from virgo_inline import Forest

pytestmark = pytest.mark.slow

HALOS = "virgo-inline", "halos"


def write_ahf(path, halos, end="\n"):
    lines = [len(halos)]
    for name, members in halos.items():
        lines += [f"{len(members)} {name}", *(f"{each}\t1" for each in members)]
    path.write_text("".join(f"{line}{end}" for line in lines), newline="")
    return path


def write_particles(path, types, box=1.0, time=1.0):
    with h5py.File(path, "w") as file:
        counts = [len(each["ParticleIDs"]) for each in types]
        file.create_group("Header").attrs.update(NumPart_ThisFile=counts, BoxSize=box, Time=time)
        for kind, fields in enumerate(types):
            file.create_group(f"PartType{kind}").update(fields)
    return path


def members(run_folder, number):
    exported(run_folder)
    with h5py.File(f"{run_folder}_export/halos_{number:03d}.hdf5") as file:
        particle, halo = file["ParticleIDs"][:], file["HaloID"][:]
    return {int(each): particle[halo == each].tolist() for each in np.unique(halo)}


def test_ahf_in_any_order_and_truncated(tmp_path):
    top = range(2**64 - 30, 2**64)
    early = write_ahf(tmp_path / "a.z2.000.AHF_particles", {2**64 - 2: top}, "\r\n")
    empty = write_ahf(tmp_path / "c.z1.000.AHF_particles", {})
    late = write_ahf(tmp_path / "b.z0.500.AHF_particles", {3: [5, *top], 1: range(20)})
    run(*HALOS, late, early, empty, "-o", tmp_path / "run", ranks=3)
    assert members(tmp_path / "run", 2) == {1: [*range(20)], 3: [5, *top]}
    before = exported(tmp_path / "run")
    assert f"\n2,3,0,{2**64 - 2},30,".encode() in before["progenitors.csv"]
    cut = tmp_path / "d.z0.000.AHF_particles"
    cut.write_bytes(late.read_bytes()[:-20])
    assert f"{cut}: is truncated" in refusal(*HALOS, cut, "-o", tmp_path / "run", ranks=2)
    assert exported(tmp_path / "run") == before


def test_opengadget3s_subfind(tmp_path):
    blocks = {"GLEN": [5, 3], "NSUB": [2, 1], "SLEN": [2, 2, 3], "PID": np.arange(8) + 2**31}
    blocks = {label: np.array(values, "u4") for label, values in blocks.items()}
    path = write_blocks(tmp_path / "sub_004", blocks, *[[2, 3, 8, 0, 0, 0]] * 2, time=0.5)
    run(*HALOS, path, "-o", tmp_path / "run", ranks=2)
    found = {
        halo: [each - 2**31 for each in ids] for halo, ids in members(tmp_path / "run", 4).items()
    }
    assert list(found) == [0, 1, 10**12, 10**12 + 1, 10**12 + 2]
    assert list(found.values()) == [[0, 1, 2, 3, 4], [5, 6, 7], [0, 1], [2, 3], [5, 6, 7]]


def test_swifts_group_ids(tmp_path):
    gas = {"ParticleIDs": [1, 2], "FOFGroupIDs": [4, 2**31 - 1]}
    dark = {"ParticleIDs": [3, 4, 5], "FOFGroupIDs": [1, 4, 1]}
    run(*HALOS, write_particles(tmp_path / "out_0007.hdf5", [gas, dark]), "-o", tmp_path / "run")
    assert members(tmp_path / "run", 7) == {1: [3, 5], 4: [1, 4]}


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_finder_equals_scipy_with_gas_attached(tmp_path, random, ranks):
    centres = np.vstack([np.zeros(3), random.random((20, 3))])
    dark, gas = (
        (centres[random.integers(21, size=count)] + random.normal(0, 0.02, (count, 3))) % 1
        for count in (8000, 3000)
    )
    tree = cKDTree(dark, boxsize=1)
    pairs = tree.query_pairs(0.2 / 20, output_type="ndarray").T
    group = connected_components(coo_array((np.ones(len(pairs.T)), pairs), shape=(8000, 8000)))[1]
    sizes, whole = np.bincount(group), np.r_[group[tree.query(gas)[1]], group]
    order = np.argsort(-sizes, kind="stable")[: (sizes >= 20).sum()]
    expected = [np.flatnonzero(whole == each).tolist() for each in order]
    types = [{"ParticleIDs": np.arange(3000), "Coordinates": gas}]
    types.append({"ParticleIDs": np.arange(3000, 11000), "Coordinates": dark})
    snapshot = write_particles(tmp_path / "snap_000.hdf5", types)
    run(*HALOS, snapshot, "--finder", "fof", "-o", tmp_path / "run", ranks=ranks)
    assert list(members(tmp_path / "run", 0).values()) == expected
    assert "--finder fof" in refusal(*HALOS, snapshot, "-o", tmp_path / "other")


def test_main_links_equal_ahfs(tmp_path, data):
    options = *data.glob("halos/ahf/*.AHF_particles"), "--min-shared", 11, "--max-gap", 0
    for ranks in (1, 2, 3, 4):
        run(*HALOS, *options, "-o", tmp_path / f"{ranks}", ranks=ranks)
        assert exported(tmp_path / f"{ranks}") == exported(tmp_path / "1")
    ours, theirs = (
        np.vstack([np.loadtxt(path, np.uint64) for path in sorted(folder.glob("*_mtree_idx"))])
        for folder in (tmp_path / "4_export", data / "halos/ahf/mtree_bothways")
    )
    assert len(ours) == 4321
    assert np.array_equal(ours, theirs)


def test_bridging_leaves_adjacent_links_alone(tmp_path, data):
    run(*HALOS, *data.glob("halos/ahf/*.AHF_particles"), "-o", tmp_path)
    forest = Forest.read(tmp_path)
    halo, progenitor = forest.halos[forest.main_branch(forest.row(9, 9000000000003))[:2]]
    assert (halo["particles"], progenitor["output"]) == (2815, 8)
    assert progenitor["id"] == 8000000000019
    assert forest.rules["is_main"].sum() > 4500


def test_the_finder_gives_gadget4s_groups(tmp_path, data):
    folder, numbers = data / "halos/gadget4", (9, 10, 11)
    snapshots = [folder / f"snapshot_{number:03d}.hdf5" for number in numbers]
    run(*HALOS, *snapshots, "--finder", "fof", "-o", tmp_path / "ours", ranks=3)
    run(*HALOS, *folder.glob("fof_subhalo_tab_*"), "-o", tmp_path / "theirs", ranks=2)
    for number, count in zip(numbers, (680, 663, 667), strict=True):
        ours, theirs = (
            list(members(tmp_path / each, number).values()) for each in ("ours", "theirs")
        )
        assert len(ours) == count
        assert sorted(ours) == sorted(theirs[:count])


def test_a_catalogue_that_does_not_match_its_snapshot(tmp_path, data):
    catalogue = tmp_path / "fof_subhalo_tab_011.hdf5"
    catalogue.symlink_to(data / "halos/gadget4" / catalogue.name)
    (tmp_path / "snapshot_011.hdf5").symlink_to(data / "halos/gadget4/snapshot_010.hdf5")
    assert "does not match" in refusal(*HALOS, catalogue, "-o", tmp_path / "run")


def test_a_real_subfind_catalogue(tmp_path, data):
    run(*HALOS, data / "formats/GadgetIO.jl/sub_002", "-o", tmp_path / "run", ranks=2)
    found = members(tmp_path / "run", 2)
    assert len(found) == 34
    assert [len(found[group]) for group in range(5)] == [187, 162, 157, 154, 106]
    assert sum(sum(found[group]) for group in range(17)) == 64881712
