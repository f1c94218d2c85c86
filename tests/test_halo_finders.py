"""The same haloes, as AREPO, HBT-HERONS, SOAP and VELOCIraptor write them."""

import h5py
import numpy as np
import pytest
from commands import exported, run
from made_up import HALO_COSMOS, write_blocks
from test_halo_sources import members, write_ahf

from virgo_inline import Settings, UnitSettings, VirgoError, open_run
from virgo_inline.series import mine_halos
from virgo_inline.settings import HaloSettings

# A central, its satellite and another central, most bound first. Each particle weighs 1e10 Msun/h.
LISTS = [np.arange(60, 0, -1), np.arange(100, 125), np.arange(200, 230)]
SIZES, GROUPS, A, H = np.array([60, 25, 30]), np.array([7, 7, 3]), 0.5, 0.7
CENTRES, VELOCITIES = np.array([[1.0, 2, 3], [1.1, 2, 3], [5, 5, 5]]), np.eye(3) * 100
RADII = np.array([0.05, 0.02, 0.03])  # of half the mass, in comoving Mpc/h
COSMOLOGY = {"Omega0": 0.3, "OmegaLambda": 0.7, "HubbleParam": H}


def write_hbt(folder, number, ordered=False):
    rows = np.zeros(4, "i8,i8,i8,i8,f4,3f4,3f4,f4,6f4")
    rows.dtype.names = (
        *("TrackId", "Nbound", "HostHaloId", "Rank", "Mbound", "ComovingMostBoundPosition"),
        *("PhysicalAverageVelocity", "RHalfComoving", "MboundType"),
    )
    by_type = np.outer(SIZES, [0, 1, 0, 0, 0, 0])
    columns = [0, 1, 2], SIZES, GROUPS, [0, 1, 0], SIZES, CENTRES, VELOCITIES, RADII, by_type
    rows[:3], rows["TrackId"][3] = list(zip(*columns, strict=True)), 3  # the last is an orphan
    (home := folder / f"{number:03d}").mkdir()
    (folder / "Parameters.log").write_text("[Simulation Box]\nBoxSize 10\nPeriodicBoundaryOn 1\n")
    parts = [[0, 1, 2, 3]] if ordered else [[2, 3], [], [1, 0]]
    for part, own in enumerate(parts):
        name = f"OrderedSubSnap_{number:03d}" if ordered else f"SubSnap_{number:03d}.{part}"
        with h5py.File(path := home / f"{name}.hdf5", "w") as file:
            file["NumberOfFiles"], lists = (
                [len(parts)],
                [[*LISTS, LISTS[0][:0]][each] for each in own],
            )
            file.create_group("Cosmology").update(
                ScaleFactor=[A - 0.1 + number / 10],
                OmegaM0=[0.3],
                OmegaLambda0=[0.7],
                HubbleParam=[176.0],
            )
            file.create_group("Units").update(
                LengthInMpch=[1.0], MassInMsunh=[1e10], VelInKmS=[1.0]
            )
            if ordered:
                file.create_group("Subhalos").update(
                    {name: rows[name] for name in rows.dtype.names}
                )
                file["Particles/ParticleIDs"] = np.concatenate(lists)
                continue
            file["Subhalos"] = rows[own]
            stored = file.create_dataset("SubhaloParticles", (len(own),), h5py.vlen_dtype("i8"))
            for row, each in enumerate(lists):
                stored[row] = each
    return path


def write_velociraptor(folder, number, comoving=False):
    a = A - 0.1 + number / 10
    length, mass = (1, 1) if comoving else (a / H, 1 / H)
    for part, own in enumerate([[2], [0, 1]]):
        files = {
            ending: h5py.File(folder / f"halos_{number:04d}.{ending}.{part}", "w")
            for ending in (
                "properties",
                "catalog_groups",
                "catalog_particles",
                "catalog_particles.unbound",
            )
        }
        table, groups, bound, unbound = files.values()
        table.attrs.update(
            Time=a, Period=10 * length, Cosmological_Sim=1, Comoving_or_Physical=int(comoving)
        )
        table.attrs.update(
            Length_unit_to_kpc=1000.0, Mass_unit_to_solarmass=1e10, Velocity_to_kms=1.0
        )
        said = {"h_val": b"0.700000", "Omega_m": b"0.300000", "Omega_Lambda": b"0.700000"}
        table.create_group("SimulationInfo").attrs.update(
            {key: np.bytes_(each) for key, each in said.items()}
        )
        table.update(
            Num_of_files=[2], ID=np.array(own, "u8") + 1, hostHaloID=np.array([-1, 1, -1])[own]
        )
        table.update(npart=SIZES[own], Mass_tot=SIZES[own] * mass, R_HalfMass=RADII[own] * length)
        for axis, name in enumerate("XYZ"):
            table[f"{name}cminpot"], table[f"V{name}c"] = (
                CENTRES[own, axis] * length,
                VELOCITIES[own, axis],
            )
        for file, name, rows in (
            (bound, "Offset", slice(-3)),
            (unbound, "Offset_unbound", slice(-3, None)),
        ):
            lists = [LISTS[each][rows] for each in own]
            file["Particle_IDs"], groups[name] = (
                np.concatenate(lists),
                np.cumsum([0, *map(len, lists[:-1])], dtype="u8"),
            )
        for file in files.values():
            file.close()
    return folder / f"halos_{number:04d}.properties.0"


def write_soap(folder, number, virtual=False):
    a, order = A - 0.1 + number / 10, np.random.default_rng(number).permutation(SIZES.sum() + 5)
    halo = np.r_[np.repeat([0, 1, 2], SIZES), [-1] * 5]
    snapshot = {
        "ParticleIDs": np.r_[*LISTS, 900:905],
        "Coordinates": CENTRES[halo] / H,
        "Velocities": VELOCITIES[halo],
        "Masses": np.full(len(halo), 1 / H),
        "FOFGroupIDs": np.where(halo < 0, 2**31 - 1, GROUPS[halo]),
    }
    membership = {"GroupNr_bound": halo, "Rank_bound": np.r_[*map(np.arange, SIZES), [-1] * 5]}
    header = {
        "Scale-factor": [a],
        "Redshift": [1 / a - 1],
        "BoxSize": [10 / H] * 3,
        "NumFilesPerSnapshot": [2],
    }
    name = f"snapshots/run_{number:04d}/run_{number:04d}.{{file_nr}}.hdf5"
    paths = [
        folder / name,
        folder / f"SOAP/membership_{number:04d}/membership_{number:04d}.{{file_nr}}.hdf5",
    ]
    for part, rows in enumerate(np.split(order, [50])):
        first, second = (path.with_name(path.name.format(file_nr=part)) for path in paths)
        for path in (first, second):
            path.parent.mkdir(parents=True, exist_ok=True)
        with h5py.File(first, "w") as file:
            file.create_group("Header").attrs.update(
                header, NumPart_ThisFile=[0, len(rows)], NumPart_Total=[0, len(order)]
            )
            file.create_group("Cosmology").attrs.update(
                {"Cosmological run": 1, "h": H, "Omega_m": 0.3, "Omega_lambda": 0.7}
            )
            file.create_group("Units").attrs.update(
                {
                    "Unit length in cgs (U_L)": 3.085678e24,
                    "Unit mass in cgs (U_M)": 1.989e43,
                    "Unit time in cgs (U_t)": 3.085678e19,
                }
            )
            fields = snapshot | (membership if virtual else {})
            file.create_group("PartType1").update({key: each[rows] for key, each in fields.items()})
        with h5py.File(second, "w") as file:  # every header has the first file's counts
            file.create_group("Header").attrs.update(
                header,
                NumPart_ThisFile=[0, 50],
                swift_filename=f"/moved/away/{name}",
                snapshot_nr=number,
            )
            file.create_group("PartType1").update(
                {key: each[rows] for key, each in membership.items()}
            )
    return first if virtual else second


def write_arepo(folder, number):
    """As TNG has it: in parts, one of them empty, with tracers, and with units in the snapshot."""
    a = A - 0.1 + number / 10
    header = {"Time": a, "Redshift": 1 / a - 1, "BoxSize": 10.0, **COSMOLOGY}
    for name in ("groups", "snapdir"):
        (folder / f"{name}_{number:03d}").mkdir()
    for part, ids in enumerate(np.split(np.r_[*LISTS, 900:905], [70])):
        with h5py.File(folder / f"snapdir_{number:03d}/snap_{number:03d}.{part}.hdf5", "w") as file:
            file.create_group("Header").attrs.update(
                header,
                NumPart_ThisFile=[0, len(ids), 0, 1, 0, 0],
                NumPart_Total=[0, 120, 0, 2, 0, 0],
                NumFilesPerSnapshot=2,
                UnitLength_in_cm=3.085678e24,
                UnitMass_in_g=1.989e43,
                UnitVelocity_in_cm_per_s=1e5,
            )
            file["PartType1/ParticleIDs"], file["PartType3/TracerID"] = ids, [part]
    dark = np.array([0, 1, 0, 0, 0, 0])
    for part, (groups, own) in enumerate([([0, 1], [0]), ([], []), ([], [1, 2])]):
        with h5py.File(
            path := folder / f"groups_{number:03d}/fof_subhalo_tab_{number:03d}.{part}.hdf5", "w"
        ) as file:
            file.create_group("Header").attrs.update(
                header,
                NumFiles=3,
                Ngroups_ThisFile=len(groups),
                Ngroups_Total=2,
                Nsubgroups_ThisFile=len(own),
                Nsubgroups_Total=3,
            )
            group, subhalo = file.create_group("Group"), file.create_group("Subhalo")
            if groups:
                group.update(
                    GroupLenType=np.outer([85, 30], dark), GroupNsubs=[2, 1], GroupMass=[85.0, 30]
                )
                group.update(Group_M_Crit200=[70.0, 28], GroupVel=VELOCITIES[[0, 2]] * a)
            if own:
                subhalo.update(
                    SubhaloLenType=np.outer(SIZES[own], dark), SubhaloMass=SIZES[own] * 1.0
                )
                subhalo.update(
                    SubhaloPos=CENTRES[own],
                    SubhaloVel=VELOCITIES[own],
                    SubhaloHalfmassRad=RADII[own],
                )
    return path


WRITERS = {
    "AREPO": write_arepo,
    "HBT-HERONS": write_hbt,
    "ordered HBT-HERONS": lambda *place: write_hbt(*place, ordered=True),
    "SOAP": write_soap,
    "virtual SOAP": lambda *place: write_soap(*place, virtual=True),
    "VELOCIraptor": write_velociraptor,
    "comoving VELOCIraptor": lambda *place: write_velociraptor(*place, comoving=True),
}


@pytest.mark.parametrize("code", WRITERS)
def test_each_finder_gives_the_same_haloes(tmp_path, code):
    paths = [WRITERS[code](tmp_path, number) for number in (0, 1)]
    options = HaloSettings(objects="subhalos" if code == "virtual SOAP" else "both")
    mine_halos(paths, tmp_path / "run", Settings(halos=options, units=UnitSettings(hubble=H)))
    assert list(members(tmp_path / "run", 1).values())[-3:] == [sorted(each) for each in LISTS]
    result = open_run(tmp_path / "run")
    halos, rules = result.forest.halos[-3:], result.forest.rules
    assert halos["mass_msun"] == pytest.approx(SIZES * 1e10 / H)
    assert halos["position_ckpc"] == pytest.approx(CENTRES * 1e3 / H)
    assert halos["velocity_km_s"] == pytest.approx(VELOCITIES, abs=1e-3)
    assert halos["is_satellite"].tolist() == [False, True, False]
    assert halos["redshift"] == pytest.approx(1)
    assert rules["core_share"][rules["is_main"]][-3:].tolist() == [1, 1, 1]
    assert result.box("halos") * result.units("halos").length_in_cm == pytest.approx(3.085678e25)
    if "SOAP" not in code:
        assert halos["half_mass_radius_kpc"] == pytest.approx(RADII * 1e3 * A / H)
    if code == "AREPO":
        assert halos["m200c"] == pytest.approx([70, np.nan, 28], nan_ok=True)
        assert result.forest.halos["velocity_km_s"][-5] == pytest.approx(VELOCITIES[0])


@pytest.mark.slow
@pytest.mark.parametrize("code", ["HBT-HERONS", "SOAP", "VELOCIraptor"])
def test_every_file_may_be_named_on_any_ranks(tmp_path, code):
    (folder := tmp_path / "files").mkdir()
    mine_halos([WRITERS[code](folder, number) for number in (0, 1)], tmp_path / "one")
    paths = folder.glob({"HBT-HERONS": "*/SubSnap*", "SOAP": "SOAP/*/*"}.get(code, "halos*"))
    run("virgo-inline", "halos", *paths, "-o", tmp_path / "three", ranks=3)
    assert exported(tmp_path / "three") == exported(tmp_path / "one")


@pytest.mark.parametrize(
    ("code", "pattern", "dataset", "message"),
    [
        ("HBT-HERONS", "*/SubSnap_000.1.hdf5", None, "of its 3 files is missing"),
        ("HBT-HERONS", "*/SubSnap_000.0.hdf5", "SubhaloParticles", "does not list the members"),
        ("HBT-HERONS", "*/SubSnap_000.0.hdf5", "Subhalos", "not laid out as a catalogue of HBT"),
        ("SOAP", "snapshots/*/*.0.hdf5", None, "needs its snapshot"),
        ("SOAP", "SOAP/*/*.0.hdf5", "PartType1/GroupNr_bound", "does not match"),
        ("VELOCIraptor", "*.unbound.1", None, r"unbound\.1: no such file"),
        ("VELOCIraptor", "*.unbound.0", "Particle_IDs", "do not match"),
    ],
)
def test_what_is_missing_is_named(tmp_path, code, pattern, dataset, message):
    path, (damaged,) = WRITERS[code](tmp_path, 0), tmp_path.glob(pattern)
    if dataset:
        with h5py.File(damaged, "r+") as file:
            del file[dataset]
    else:
        damaged.unlink()
    with pytest.raises(VirgoError, match=message):
        mine_halos([path], tmp_path / "run")


def test_velociraptor_in_text_is_refused(tmp_path):
    (path := tmp_path / "halos_0001.properties").write_text("0 1\n3 3\n")
    with pytest.raises(VirgoError, match="is not a catalogue of VELOCIraptor in HDF5"):
        mine_halos([path], tmp_path / "run")


def test_ahfs_properties(tmp_path):
    path = write_ahf(tmp_path / "a.z1.000.AHF_particles", {3: range(20)})
    names = [f"column({place})" for place in range(1, 21)] + ["M_gas(21)"]
    values = [3, 0, 0, 2e10, 20, 1, 2, 3, 10, 20, 30, 70, 7, 0, 0, 0, 55, 0, 0, 0.04, 7e8]
    path.with_suffix(".AHF_halos").write_text(f"#{' '.join(names)}\n{' '.join(map(str, values))}\n")
    mine_halos([path], tmp_path / "run", Settings(units=HALO_COSMOS))
    (halo,) = open_run(tmp_path / "run").forest.halos
    names = ["virial_radius_kpc", "vmax_radius_kpc", "vmax_km_s", "spin_parameter", "gas_mass_msun"]
    assert halo[names].tolist() == pytest.approx([50, 5, 55, 0.04, 1e9])
    assert halo["velocity_km_s"].tolist() == [10, 20, 30]


def test_opengadget3s_other_labels_and_a_block_of_another_shape(tmp_path, caplog):
    counts = {"GLEN": [5], "NSUB": [1], "SLEN": [5], "PID": range(5)}
    sizes = {"MCRI": [1], "M200": [2], "M5CC": [0.5], "SMST": [1, 2, 0, 0, 3, 0], "SPIN": [1, 2]}
    blocks = {label: np.array(each, "u4") for label, each in counts.items()}
    blocks |= {label: np.array(each, "f4") for label, each in sizes.items()}
    path = write_blocks(tmp_path / "sub_004", blocks, *[[1, 1, 5, 0, 0, 0]] * 2)
    mine_halos([path], tmp_path / "run")
    central = open_run(tmp_path / "run").forest.halos[1]
    assert central[["m200c", "m200m", "m500c", "gas_mass", "star_mass"]].tolist() == (
        1,
        2,
        0.5,
        1,
        3,
    )
    assert "block SPIN" in caplog.text
