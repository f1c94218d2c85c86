"""Centres, velocities and overdensity masses of made-up haloes, and those of real catalogues."""

import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
import ytree
from commands import PROGRAMS, ROOT, exported, run
from hypothesis import given
from hypothesis import strategies as st
from made_up import HALO_COSMOS, HALO_SIDE, isothermal_halos

from virgo_inline import Forest, Members, Pipeline, Settings, VirgoError, open_run
from virgo_inline.halos.selection import Lowest
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.parallel.route import Numbering
from virgo_inline.series import mine_halos
from virgo_inline.settings import HaloSettings

A, MEAN_DENSITY = 0.5, 0.3 * 27.7536


def measured(folder, members, units=HALO_COSMOS):
    with Pipeline(run=folder, box_size=HALO_SIDE, units=units, fronts=False) as pipeline:
        pipeline.output_halos(0, A, members)
    return Forest.read(folder).halos


def test_spheres_equal_brute_force_around_the_true_centres(tmp_path):
    members, centres = isothermal_halos()
    halos = measured(tmp_path, members)
    away = (halos["position"] - centres + HALO_SIDE / 2) % HALO_SIDE - HALO_SIDE / 2
    assert (np.linalg.norm(away, axis=1) < 0.02 * halos["r200c"]).all()
    critical = MEAN_DENSITY * (1 + 0.7 / 0.3 * A**3)
    densities = {"200c": 200 * critical, "500c": 500 * critical, "200m": 200 * MEAN_DENSITY}
    for halo in halos:
        away = (members.position - halo["position"] + HALO_SIDE / 2) % HALO_SIDE - HALO_SIDE / 2
        distance = np.linalg.norm(away, axis=1)
        radius, enclosed = np.sort(distance), members.mass[np.argsort(distance)].cumsum()
        for name, density in densities.items():
            last = np.flatnonzero(enclosed >= 4 / 3 * np.pi * density * radius**3)[-1]
            assert halo[f"m{name}"] == pytest.approx(enclosed[last], rel=0.01)
            assert halo[f"r{name}_kpc"] == pytest.approx(radius[last] * 1e3 * A / 0.7, rel=0.01)
    assert halos["m200c_msun"] == pytest.approx(halos["m200c"] * 1e10 / 0.7, rel=1e-3)
    assert (halos["m200c"] < halos["virial_mass"]).all()
    assert (halos["virial_mass"] < halos["m200m"]).all()
    assert halos["redshift"].tolist() == [1, 1]
    assert halos["age_gyr"][0] == pytest.approx(5.75, abs=0.01)


def test_velocities_are_peculiar_and_masses_go_by_type(tmp_path):
    members, _ = isothermal_halos()
    for number, halo in enumerate(measured(tmp_path, members)):
        own = members.group == number
        mean = np.average(members.velocity[own], 0, members.mass[own])
        assert halo["velocity_km_s"] == pytest.approx(mean * np.sqrt(A), abs=1e-3)
        assert halo["gas_mass"] == pytest.approx(members.mass[own & (members.type == 0)].sum())
        assert halo["gas_mass"] + halo["dark_matter_mass"] == pytest.approx(halo["mass"])


def test_no_sphere_is_guessed(tmp_path):
    members, _ = isothermal_halos()
    unknown = replace(HALO_COSMOS, omega_matter=0)
    assert "m200c" not in measured(tmp_path / "run", members, unknown).dtype.names
    twice = {
        name: np.concatenate([each, each]) for name, each in vars(members).items() if np.ndim(each)
    }
    twice["group"] = np.r_[members.group, np.where(members.group == 0, 2, -1)]
    assert "m200c" not in measured(tmp_path / "nested", Members(**twice)).dtype.names


def test_only_members_must_be_defined(tmp_path):
    members, _ = isothermal_halos()
    expected = measured(tmp_path / "whole", members)["m200c"]
    members.position[-1], members.velocity[-1], members.mass[-2] = np.nan, np.inf, np.nan
    assert measured(tmp_path / "run", members)["m200c"] == pytest.approx(expected, rel=0.02)
    members.velocity[0] = np.nan
    with pytest.raises(VirgoError, match="particle 0 has velocity"):
        measured(tmp_path / "bad", members)


def test_a_group_is_centred_on_its_first_subhalo(tmp_path):
    members, centres = isothermal_halos()
    rank = np.where(members.group < 0, -1, 1 - members.group)
    halos = measured(tmp_path, replace(members, group=members.group.clip(max=0), subhalo=rank))
    assert halos["position"][0] == pytest.approx(centres[1], abs=0.02)


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(allow_nan=False)), max_size=30))
def test_the_lowest_of_each_halo(rows):
    halo, key = np.array([each[0] for each in rows], int), np.array([each[1] for each in rows])
    tie, ranks = np.arange(len(rows))[::-1], Ranks()
    chosen = Lowest(halo, key, tie, 3, Numbering(ranks, 4), ranks)
    ordered = sorted(zip(halo, key, tie, strict=True))
    expected = [each[2] for own in range(4) for each in [e for e in ordered if e[0] == own][:3]]
    assert chosen.values(tie).tolist() == expected


@pytest.mark.slow
def test_properties_and_cores_do_not_depend_on_ranks_and_survive_a_dump(tmp_path):
    run(sys.executable, PROGRAMS / "halo_layouts.py", tmp_path, ranks=3)
    run("virgo-inline", "replay", tmp_path / "dump", "-o", tmp_path / "replayed")
    expected = exported(tmp_path / "alone")
    assert b"m200c_msun" in expected["halos.csv"]
    for name in ("scattered", "lopsided", "replayed"):
        assert exported(tmp_path / name) == expected, name


@pytest.fixture(scope="module")
def gadget4(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gadget4") / "run"
    mine_halos(sorted(data.glob("halos/gadget4/fof_subhalo_tab_*")), folder)
    return folder


@pytest.fixture
def comparison(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return __import__("halo_quality")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tree_0_0_0.dat", "forest.h5"])
def test_ytree_has_the_catalogues_values(data, gadget4, name):
    exported(gadget4)
    arbor = ytree.load(f"{gadget4}_export/{name}")
    nodes = [each for tree in arbor[:40] for each in tree["tree"] if each["Snap_idx"] == 9]
    with h5py.File(data / "halos/gadget4/fof_subhalo_tab_009.hdf5") as file:
        groups, subhalos, a = file["Group"], file["Subhalo"], file["Header"].attrs["Time"]
        for node in nodes:
            row = int(node["Orig_halo_ID"]) - 10**12
            group, is_central = (
                subhalos["SubhaloGroupNr"][row],
                not subhalos["SubhaloRankInGr"][row],
            )
            own = subhalos["SubhaloMass"][row]
            virial = groups["Group_M_TopHat200"][group] * is_central or own
            assert (node["pid"] == -1) == is_central
            assert float(node["mass"].to("1e10*Msun/h")) == pytest.approx(virial, rel=1e-6)
            assert float(node["Mfinder"]) == pytest.approx(1e10 * own, rel=1e-6)
            assert node["velocity"].to("km/s").d == pytest.approx(subhalos["SubhaloVel"][row])
            radius = float(node["Halfmass_Radius"].to("Mpc/h")) * a
            assert radius == pytest.approx(subhalos["SubhaloHalfmassRad"][row], rel=1e-6)
            if is_central:
                assert float(node["M200c"]) == pytest.approx(
                    1e10 * groups["Group_M_Crit200"][group]
                )
    assert {bool(each["pid"] < 0) for each in nodes} == {True, False}


@pytest.mark.slow
def test_a_groups_velocity_is_that_of_its_only_subhalo(gadget4):
    halos = Forest.read(gadget4).halos
    alone = halos[(halos["host"] >= 0) & (halos["particles"] == halos["particles"][halos["host"]])]
    assert len(alone[alone["output"] == 0]) > 10
    assert alone["velocity"] == pytest.approx(halos["velocity"][alone["host"]], abs=0.01)


@pytest.mark.slow
def test_branches_are_as_steady_as_gadget4s(data, gadget4, comparison):
    forest = Forest.read(gadget4)
    ours = forest.quality()
    theirs = comparison.with_gadgets_links(forest, data / "halos/gadget4/trees.hdf5").quality()
    assert (ours["branch_length"] >= theirs["branch_length"]).all()
    for name in ("mass_growth_spread", "mass_fluctuation", "transients"):
        assert (ours[name] <= theirs[name] + 1e-12).all(), name


@pytest.mark.slow
def test_our_m200c_is_gadget4s(tmp_path, data, gadget4, comparison):
    settings = Settings(halos=HaloSettings(finder="fof"), units=HALO_COSMOS)
    mine_halos([data / "halos/gadget4/snapshot_011.hdf5"], tmp_path, settings)
    count, shares = comparison.agreement(gadget4, tmp_path, 11)
    assert count == 72
    assert shares["m200c"] >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["halos/gadget4/fof_sub*_00[4-8].hdf5", "gas/box/fof_sub*"])
def test_a_host_with_binding_gets_its_catalogues_trees(tmp_path, data, random, pattern):
    catalogues = sorted(data.glob(pattern))
    mine_halos(catalogues, tmp_path / "files")
    with Pipeline(run=tmp_path / "host", fronts=False) as pipeline:
        for path in catalogues:
            number, columns = int(path.stem[-3:]), []
            with (
                h5py.File(path) as file,
                h5py.File(*path.parent.glob(f"snap*_{number:03d}.hdf5")) as snapshot,
            ):
                time, ranks = file["Header"].attrs["Time"], file["Subhalo/SubhaloRankInGr"][:]
                for kind in (each for each in (0, 1) if f"PartType{each}" in snapshot):
                    ids = snapshot[f"PartType{kind}/ParticleIDs"][:].astype(int)
                    marks = np.full((2, len(ids)), -1)
                    for mark, name in zip(marks, ("Group", "Subhalo"), strict=True):
                        runs = (
                            file[f"{name}/{name}{each}Type"][:, kind] for each in ("Offset", "Len")
                        )
                        for row, (start, length) in enumerate(zip(*runs, strict=True)):
                            mark[start : start + length] = row if name == "Group" else ranks[row]
                    columns.append([ids, *marks, np.full(len(ids), kind), np.arange(len(ids))])
            *fields, place = random.permutation(np.hstack(columns), axis=1)
            pipeline.output_halos(number, time, Members(*fields, binding=place - 1e9))
    ours, theirs = (exported(tmp_path / each) for each in ("host", "files"))
    assert ours["progenitors.csv"] == theirs["progenitors.csv"]
    assert np.nanmax(open_run(tmp_path / "host").forest.rules["core_share"]) == 1
