"""Trees in the layouts of consistent-trees, as text and as HDF5, both of which ytree opens."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from ..constants import KILOPARSEC, SOLAR_MASS
from ..geometry.groups import connect
from ..results.branches import chain_ends
from ..results.lineage import Lineage
from ..results.scratch import Regrouped
from ..store.halo_schemas import MASS_TYPES
from ..tables import table
from .text_lines import as_lines

TEXT, HDF5, WRITER = "tree_0_0_0.dat", "forest.h5", "virgo_inline"
# In the words that ytree takes units from.
MASS, PLACE, RADIUS = "Msun/h", "Mpc/h comoving", "kpc/h comoving"
SPEED, MOMENTUM = "km/s physical", "(Msun/h) * (Mpc/h) * km/s physical"
MEANINGS = f"""\
#Scale: The output's time, which is the scale factor in a cosmological run.
#ID: Of the halo, unique over all outputs.
#Desc_scale: The descendant's time, or 0.
#Desc_id: The descendant's ID, or -1.
#Num_prog: The number of progenitors.
#Pid: The ID of the smallest host, or -1.
#Upid: The ID of the outermost host, or -1.
#Mvir: The virial mass of a central halo that has one, and else Mfinder ({MASS}).
#mmp?: 1 for a main progenitor.
#X/Y/Z: The position, or nan where it is not known ({PLACE}).
#Orig_halo_ID: The ID in the halo finder's catalogue, as a signed 64-bit number.
#Snap_idx: The output's number.
#Particles: The number of members.
""".splitlines()
# Further columns, where a run has them: each one's name in `Forest.halos`, meaning and unit.
OPTIONAL = {
    "Mfinder": ("mass", "The mass of the members", MASS),
    "Rvir": ("virial_radius", "The virial radius", RADIUS),
    "M200c": ("m200c", "The mass within 200 times the critical density", MASS),
    "R200c": ("r200c", "The radius of M200c", RADIUS),
    "M500c": ("m500c", "The mass within 500 times the critical density", MASS),
    "R500c": ("r500c", "The radius of M500c", RADIUS),
    "M200b": ("m200m", "The mass within 200 times the mean density", MASS),
    "R200b": ("r200m", "The radius of M200b", RADIUS),
    "vx/vy/vz": ("velocity", "The peculiar velocity", SPEED),
    "vmax": ("vmax", "The highest circular velocity", SPEED),
    "Rvmax": ("vmax_radius", "The radius of vmax", RADIUS),
    "Halfmass_Radius": ("half_mass_radius", "The radius of half of Mfinder", RADIUS),
    "Jx/Jy/Jz": ("spin", "The members' angular momentum", MOMENTUM),
    "Spin_Bullock": ("spin_parameter", "Bullock's spin parameter", ""),
    **{
        f"M{name.removesuffix('_mass')}": (name, "That part of Mfinder", MASS)
        for name in MASS_TYPES
    },
    "Mpeak": ("peak_mass", "The highest Mfinder of the main branch so far", MASS),
    "Mpeak_Scale": ("peak_time", "The time of Mpeak", ""),
    "Macc": ("infall_mass", "A satellite's Mfinder when it was last a central", MASS),
    "Acc_Scale": ("infall_time", "The time of Macc", ""),
    "Halfmass_Scale": ("formation_time", "When the main branch first had half of Mpeak", ""),
    "scale_of_last_MM": ("last_major_merger_time", "The time of the last major merger", ""),
}


class ConsistentTrees:
    """One tree for each halo without a descendant, latest first. There are no phantom haloes.

    A SUBFIND group is there as its central subhalo alone. Trees whose haloes ever host each other
    form a forest, and follow each other.
    """

    def __init__(self, lineage: Lineage, rows: Regrouped) -> None:
        """`rows` is empty, and has a group for each of the trees."""
        self._lineage, self._rows, self._extent = lineage, rows, 0.0
        self._layout, self._optional = np.dtype([]), list[str]()
        units, edges = lineage.units, [np.empty((2, 0), np.int64)]
        length = units.length_in_cm / (1000 * KILOPARSEC) or 1
        mass, speed = units.mass_in_g / SOLAR_MASS or 1, units.velocity_in_cm_per_s / 1e5 or 1
        self._factors = {"": 1, MASS: mass, PLACE: length, SPEED: speed}
        self._factors |= {
            RADIUS: units.length_in_cm / KILOPARSEC or 1000,
            MOMENTUM: mass * length * speed,
        }
        tree, self._has_masses = lineage.nodes["tree"], True
        for place in lineage.places():
            nodes = lineage.nodes[lineage.rows(place)]
            self._has_masses &= not np.isnan(nodes["mass"]).any()
            inner = np.flatnonzero(nodes["parent"] >= 0)
            edges.append(np.stack([nodes["tree"][inner], tree[nodes["parent"][inner]]]))
            if sum(each.shape[1] for each in edges) > 2 * lineage.trees:
                # The trees' links to their forests say the same, and do not grow with the outputs.
                edges = [
                    np.stack([np.arange(lineage.trees), connect(lineage.trees, *np.hstack(edges))])
                ]
        forest = connect(lineage.trees, *np.hstack(edges))
        order = np.argsort(forest, kind="stable")
        self._forest, self._place = forest[order], np.argsort(order)

    def add(self, place: int, halos: dict[str, np.ndarray], rules: np.ndarray) -> None:
        """Take the next output's haloes, and the rules that end in those."""
        lineage, factors = self._lineage, self._factors
        every, first = lineage.nodes, lineage.first[place]
        nodes, own = every[lineage.rows(place)], np.arange(first, lineage.first[place + 1])
        heir, parent = halos["descendant"], nodes["parent"]
        is_virial = (halos["virial_mass"] > 0) & (parent < 0)
        mass = np.where(is_virial, halos["virial_mass"], halos["mass"]) * factors[MASS]
        outermost = first + chain_ends(np.where(parent < 0, -1, parent - first))
        columns = {
            "scale": halos["time"],
            "id": own,
            "desc_scale": np.where(heir < 0, 0, every["time"][heir]),
            "desc_id": heir,
            "num_prog": np.bincount(rules["later"][rules["is_link"]] - first, minlength=len(own)),
            "pid": parent,
            "upid": np.where(parent < 0, -1, outermost),
            "Mvir": mass if self._has_masses else halos["particles"].astype(np.float64),
            "mmp?": ((heir >= 0) & (every["main_progenitor"][heir] == own)).astype(np.int32),
            **dict(zip("xyz", halos["position"].T * factors[PLACE], strict=True)),
            "Orig_halo_ID": halos["id"].astype(np.int64),
            "Snap_idx": halos["output"],
            "Particles": halos["particles"],
        }
        self._optional = [
            names
            for names, (name, _, _) in OPTIONAL.items()
            if name in halos and (name != "mass" or name in lineage.known)
        ]
        for names in self._optional:
            name, _, unit = OPTIONAL[names]
            values = np.atleast_2d(halos[name].T) * np.float64(factors[unit])
            values = values * halos["mass"] if unit == MOMENTUM else values
            columns |= dict(zip(names.split("/"), values, strict=True))
        self._extent = np.fmax.reduce(halos["position"], axis=None, initial=self._extent)
        kept = np.flatnonzero(halos["level"] == lineage.has_subhalos)
        kept = kept[np.argsort(-columns["mmp?"][kept], kind="stable")]
        rows = table(**columns).take(kept)
        self._layout = rows.dtype
        self._rows.add(self._place[nodes["tree"][kept]], rows)

    def write(self, folder: Path, box: np.ndarray) -> None:
        """Write both files."""
        header, names = list(self._header(box.max())), self._layout.names or ()
        is_filled = self._rows.sizes > 0
        sizes, forests = self._rows.sizes[is_filled], self._forest[is_filled]
        roots, done = [np.empty(0, np.int64)], 0
        with (
            (folder / TEXT).open("wb") as text,
            h5py.File(folder / HDF5, "w", locking="best-effort") as file,
        ):
            text.write("".join(f"{line}\n" for line in [*header, len(sizes)]).encode())
            group = file.create_group("File0")
            group.attrs["Consistent Trees_metadata"] = np.array(header, "S")
            datasets = {
                name: group.create_dataset(
                    f"Forests/{name.rstrip('?')}", (sizes.sum(),), self._layout[name]
                )
                for name in names
            }
            for rows in self._rows.chunks():
                is_root = rows["desc_id"] < 0
                roots.append(rows["id"][is_root])
                titles = np.zeros(len(rows), f"S{len(f'#tree {self._lineage.first[-1]}') + 1}")
                titles[is_root] = [b"#tree %d\n" % each for each in roots[-1].tolist()]
                separators = ["", *" " * (len(names) - 1), "\n"]
                text.writelines(
                    as_lines([titles, *(rows[name] for name in names)], separators, True)
                )
                for name, dataset in datasets.items():
                    dataset[done : done + len(rows)] = rows[name]
                done += len(rows)
            _write_index(file, group, np.concatenate(roots), sizes, forests)

    def _header(self, side: float) -> Iterator[str]:
        units, known = self._lineage.units, self._lineage.known
        yield "#" + " ".join(f"{name}({at})" for at, name in enumerate(self._layout.names or ()))
        matter, hubble = units.omega_matter or 1, units.hubble or 1
        yield f"#Omega_M = {matter:g}; Omega_L = {units.omega_lambda:g}; h0 = {hubble:g}"
        yield f"#Full box size = {(side or self._extent or 1) * self._factors[PLACE]:.8g} Mpc/h"
        yield f"#Consistent Trees format, written by {WRITER}"
        if not self._has_masses:
            yield "#The masses are not known, so Mvir is the number of particles."
        if "mass" in known and not units.mass_in_g:
            yield "#The unit of mass is not known, so masses are in that of the input."
        if not units.length_in_cm:
            yield "#The unit of length is not known, so that of the input is taken for Mpc/h."
        if "velocity" in known and not units.velocity_in_cm_per_s:
            yield "#The unit of speed is not known, so speeds are in that of the input."
        if not side:
            yield "#The box size is not known, so the one above is a placeholder."
        if not (units.omega_matter and units.hubble):
            yield "#The cosmology is unknown, so the one above is a placeholder."
        yield from MEANINGS
        for names in self._optional:
            _, meaning, unit = OPTIONAL[names]
            yield f"#{names}: {meaning}{f' ({unit})' if unit else ''}."


def _write_index(
    file: h5py.File, group: h5py.Group, roots: np.ndarray, sizes: np.ndarray, forests: np.ndarray
) -> None:
    """Where each tree and each forest is. A forest has the ID of its first tree."""
    _, first, owner, trees = np.unique(forests, True, True, True)
    offsets = sizes.cumsum() - sizes
    group["TreeInfo"] = table(
        ForestID=roots[first][owner], TreeRootID=roots, TreeHalosOffset=offsets, TreeNhalos=sizes
    )
    group["ForestInfo"] = table(
        ForestID=roots[first],
        ForestHalosOffset=offsets[first],
        ForestNhalos=np.diff(offsets[first], append=sizes.sum()),
        ForestNtrees=trees,
    )
    counts = {"Nforests": len(first), "Ntrees": len(roots), "Nhalos": sizes.sum()}
    group.attrs.update(counts)
    file.attrs.update(
        {f"Tot{name}": each for name, each in counts.items()}, Nfiles=1, Writer=WRITER
    )
