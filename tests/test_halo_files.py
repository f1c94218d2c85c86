"""Halo files as the codes really write them."""

import gzip

import h5py
import hdf5plugin
import numpy as np
import pytest
from commands import exported
from test_halo_sources import members, write_ahf, write_particles

from virgo_inline import Settings, UnitSettings, VirgoError, open_run
from virgo_inline.series import mine_halos

HALOS = {3: [*range(20)], 7: [*range(20, 50)]}


@pytest.mark.parametrize("variant", ["packed", "joined", "wide"])
def test_variants_of_ahf(tmp_path, variant):
    path = tmp_path / "a.z0.000.AHF_particles"
    text = write_ahf(path, HALOS).read_text()
    if variant == "packed":
        path = path.rename(f"{path}.gz")
        path.write_bytes(gzip.compress(text.encode()))
    elif variant == "joined":
        path.write_text(
            "".join(write_ahf(path, dict([each])).read_text() for each in HALOS.items())
        )
    else:
        path.write_text(text.replace("\t1\n", "\t1 -0.5 1e3 2.0\n"))
    mine_halos([path], tmp_path / "run")
    assert members(tmp_path / "run", 0) == HALOS


def test_ahf_keeps_its_own_units(tmp_path):
    path = write_ahf(tmp_path / "a.z0.000.AHF_particles", HALOS)
    path.with_suffix(".AHF_halos").write_text(
        "#ID(1) hostHalo(2) numSubStruct(3) Mvir(4) npart(5) Xc(6) Yc(7) Zc(8)\n"
        "3 0 0 2e10 20 1 1 1\n7 0 0 3e10 30 2 2 2\n"
    )
    settings = Settings(units=UnitSettings(3.085678e24, 1.989e43))
    mine_halos([path], tmp_path / "run", settings=settings)
    assert tree_masses(tmp_path / "run") == pytest.approx([2e10, 3e10], rel=1e-3)


def tree_masses(run_folder):
    lines = exported(run_folder, Settings(units=UnitSettings(3.085678e24, 1.989e43)))
    rows = [line.split() for line in lines["tree_0_0_0.dat"].splitlines() if line[:1] != b"#"]
    return sorted(float(row[7]) for row in rows[1:])


@pytest.mark.parametrize("count_name", ["Nsubhalos", "Nsubgroups"])
def test_subfind_in_hdf5_has_each_object_once_with_its_virial_mass(tmp_path, count_name):
    types = [{"ParticleIDs": np.empty(0, int)}, {"ParticleIDs": np.arange(60)}]
    write_particles(tmp_path / "snapshot_003.hdf5", types)
    write_particles(tmp_path / "snapshot-prevmostboundonly_003.hdf5", types[:1])
    with h5py.File(path := tmp_path / "fof_subhalo_tab_003.hdf5", "w") as file:
        header = file.create_group("Header").attrs
        header.update(Time=1.0, BoxSize=1.0, NumFiles=1, Ngroups_ThisFile=1, Ngroups_Total=1)
        header.update({f"{count_name}_{which}": 2 for which in ("ThisFile", "Total")})
        file.create_group("Group").update(
            GroupLenType=[[0, 50]], GroupNsubs=[2], GroupMass=[5.0], Group_M_TopHat200=[4.0]
        )
        file.create_group("Subhalo").update(SubhaloLenType=[[0, 30], [0, 15]], SubhaloMass=[3, 1.5])
    mine_halos([path], tmp_path / "run")
    assert [len(each) for each in members(tmp_path / "run", 3).values()] == [50, 30, 15]
    assert tree_masses(tmp_path / "run") == pytest.approx([1.5e10, 4e10], rel=1e-3)


def test_black_holes_and_tracers(tmp_path):
    dark = {"ParticleIDs": [1, 2], "FOFGroupIDs": [1, 1], "Masses": [1.0, 1.0]}
    holes = {"ParticleIDs": [3], "FOFGroupIDs": [1], "DynamicalMasses": [0.5]}
    path = write_particles(tmp_path / "a_0.hdf5", [{"ParticleIDs": [9]}, dark, holes])
    mine_halos([path], tmp_path / "run")
    assert open_run(tmp_path / "run").forest.halos[["particles", "mass"]].tolist() == [(3, 2.5)]


def test_a_compression_filter_and_48_bit_ids(tmp_path):
    ids = np.arange(1000, dtype="u8") + 2**40
    path = write_particles(tmp_path / "a_0.hdf5", [{"ParticleIDs": ids}])
    with h5py.File(path, "r+") as file:
        group, narrow = file["PartType0"], h5py.h5t.STD_U64LE.copy()
        group.create_dataset("FOFGroupIDs", data=np.ones(1000, int), **hdf5plugin.Blosc())
        del group["ParticleIDs"]
        narrow.set_size(6)
        stored = h5py.h5d.create(group.id, b"ParticleIDs", narrow, h5py.h5s.create_simple((1000,)))
        stored.write(h5py.h5s.ALL, h5py.h5s.ALL, ids)
    mine_halos([path], tmp_path / "run")
    assert members(tmp_path / "run", 0) == {1: ids.tolist()}


def test_a_missing_part_behind_a_virtual_dataset(tmp_path):
    fields = {"ParticleIDs": [1, 2], "FOFGroupIDs": [1, 1]}
    part = write_particles(tmp_path / "a_0.0.hdf5", [fields])
    path = write_particles(tmp_path / "a_0.hdf5", [{"ParticleIDs": [1, 2]}])
    with h5py.File(path, "r+") as file:
        layout = h5py.VirtualLayout((2,), int)
        layout[:] = h5py.VirtualSource(part.name, "PartType0/FOFGroupIDs", (2,))
        file["PartType0"].create_virtual_dataset("FOFGroupIDs", layout)
    mine_halos([path, part], tmp_path / "run")
    assert members(tmp_path / "run", 0) == {1: [1, 2]}
    part.unlink()
    with pytest.raises(VirgoError, match=r"a_0\.0\.hdf5 is missing"):
        mine_halos([path], tmp_path / "other")
