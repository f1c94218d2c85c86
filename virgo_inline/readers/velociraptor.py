"""VELOCIraptor's catalogues in HDF5: properties, offsets, and lists of bound and unbound IDs."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..constants import KILOPARSEC, SOLAR_MASS
from ..errors import VirgoError
from ..halos.memberships import Memberships, halo_table
from ..inputs.gas import box_sides
from ..parallel.ranks import Ranks
from ..settings import HaloSettings
from ..store.halo_schemas import LENGTH, MASS, PROPERTIES
from . import names
from .hdf5_catalogues import lengths_of, number_in, opened, read_joined
from .member_lists import MemberList, listed_members

KIND = "a catalogue of VELOCIraptor in HDF5"
ENDINGS = TABLE, GROUPS, BOUND, UNBOUND = (
    "properties",
    "catalog_groups",
    "catalog_particles",
    "catalog_particles.unbound",
)
NAME = re.compile(rf"(?P<base>.+)\.({'|'.join(ENDINGS)})(?P<part>\.\d+)?")
OFFSETS, IDS = {BOUND: "Offset", UNBOUND: "Offset_unbound"}, "Particle_IDs"
COLUMNS = {
    "mass": "Mass_tot",
    "position": "Xcminpot Ycminpot Zcminpot",
    "velocity": "VXc VYc VZc",
    "virial_mass": "Mass_BN98",
    "virial_radius": "R_BN98",
    "m200c": "Mass_200crit",
    "r200c": "R_200crit",
    "m200m": "Mass_200mean",
    "r200m": "R_200mean",
    "half_mass_radius": "R_HalfMass",
    "vmax": "Vmax",
    "vmax_radius": "Rmax",
    "spin_parameter": "lambda_B",
    "gas_mass": "Mass_gas",
    "star_mass": "Mass_star",
    "black_hole_mass": "Mass_bh",
}
COSMOLOGY = {"hubble": "h_val", "omega_matter": "Omega_m", "omega_lambda": "Omega_Lambda"}
UNITS = {
    "length_in_cm": ("Length_unit_to_kpc", KILOPARSEC),
    "mass_in_g": ("Mass_unit_to_solarmass", SOLAR_MASS),
    "velocity_in_cm_per_s": ("Velocity_to_kms", 1e5),
}


@dataclass(frozen=True)
class VelociraptorCatalogue:
    """One output. `factors` make its lengths comoving, and put little h into those and masses."""

    path: str
    parts: dict[str, list[str]]
    number: int | None
    time: float | None
    box: np.ndarray
    facts: dict[str, float]
    factors: dict[str, float]

    @property
    def files(self) -> list[str]:
        """Each part of each kind of file."""
        return [path for paths in self.parts.values() for path in paths]

    def read_halos(self, settings: HaloSettings, ranks: Ranks) -> Memberships:
        """This rank's share of the members. Collective."""
        halos, lists = ranks.from_first(self._lay_out)
        return listed_members(halos, lists, ranks).shared_out(ranks)

    def _lay_out(self) -> tuple[np.ndarray, list[MemberList]]:
        halos = np.concatenate([self._halos(path) for path in self.parts[TABLE]])
        order, lists = np.argsort(halos["id"]), []
        for ending, name in OFFSETS.items():
            lengths, runs = lengths_of(self.parts[ending], IDS, KIND), []
            for path, length, end in zip(
                self.parts[GROUPS], lengths, lengths.cumsum(), strict=True
            ):
                with opened(path, KIND) as file:  # offsets count within each file
                    edges = np.append(file[name][:].astype(np.int64), length) + end - length
                runs.append([edges[:-1], edges[1:]])
            starts, ends = np.hstack(runs)
            if len(starts) != len(halos) or (ends < starts).any():
                raise VirgoError(f"{self.path}: its {ending} files do not match the others")
            read = partial(read_joined, self.parts[ending], lengths, IDS, KIND)
            lists.append(MemberList(read, starts[order], ends[order], True, ending == BOUND))
        halos = halos[order]
        if (halos["particles"] != sum(each.ends - each.starts for each in lists)).any():
            raise VirgoError(f"{self.path}: its lists of particles do not match its npart")
        ids = halos["id"].astype(np.int64)
        rows = np.searchsorted(ids, halos["host"]).clip(max=len(ids) - 1)
        halos["host"] = np.where((ids[rows] == halos["host"]) & (ids != halos["host"]), rows, -1)
        return halos, lists

    def _halos(self, path: str) -> np.ndarray:
        """Those of one file, with the ID of each one's host."""
        measures = PROPERTIES | {"mass": MASS, "position": LENGTH}
        with opened(path, KIND) as file:
            halos = halo_table(
                file["ID"][:], particles=file["npart"][:], host=file["hostHaloID"][:]
            )
            for name, stored in COLUMNS.items():
                if stored.split()[0] in file:
                    values = np.column_stack([file[each][:] for each in stored.split()])
                    values = values.astype(np.float64) * self.factors.get(measures[name], 1)
                    halos[name] = values.reshape(halos[name].shape)
        return halos


def open_velociraptor(path: str) -> VelociraptorCatalogue:
    """Open by any of an output's files."""
    name = NAME.fullmatch(path)
    assert name
    with opened(f"{name['base']}.{TABLE}{name['part'] or ''}", KIND) as file:
        count, said = int(number_in(file["Num_of_files"])), file["SimulationInfo"].attrs
        facts = {fact: number_in(said[each]) for fact, each in COSMOLOGY.items()}
        facts |= {fact: number_in(file.attrs[each]) * unit for fact, (each, unit) in UNITS.items()}
        facts["comoving"], is_converted, scale, period = (
            number_in(file.attrs[each])
            for each in ("Cosmological_Sim", "Comoving_or_Physical", "Time", "Period")
        )
    hubble = 1 if is_converted else facts["hubble"]
    factors = {MASS: hubble, LENGTH: hubble / (1 if is_converted else scale)}
    numbers = [f".{each}" for each in range(count)] if name["part"] else [""]
    return VelociraptorCatalogue(
        path,
        {ending: [f"{name['base']}.{ending}{each}" for each in numbers] for ending in ENDINGS},
        names.snapshot_number(name["base"]),
        scale if facts["comoving"] else None,
        box_sides(float(f"{period * factors[LENGTH]:.6g}")),  # rounded, to be each output's
        facts,
        factors,
    )
