"""HDF5 snapshots (Gadget's format 3, and SWIFT's), and Gadget-4's halo catalogues."""

import h5py
import numpy as np

from ..errors import VirgoError, last_line
from ..fields import FIELDS
from ..settings import InputSettings
from .conventions import Conventions
from .part import VECTORS, Header

DATASETS = {
    "group": "FOFGroupIDs",
    "group_lengths": "GroupLenType",
    "group_subhalos": "GroupNsubs",
    "group_mass": "GroupMass",
    "group_position": "GroupPos",
    "subhalo_lengths": "SubhaloLenType",
    "subhalo_mass": "SubhaloMass",
    "subhalo_position": "SubhaloPos",
    "subhalo_most_bound": "SubhaloIDMostbound",
}
# A catalogue is read as a snapshot whose two types are groups and subhaloes.
CATALOGUE = {"Group": "Ngroups", "Subhalo": "Nsubhalos"}


class Hdf5Part:
    """One HDF5 file of a snapshot or catalogue."""

    def __init__(self, path: str, settings: InputSettings) -> None:
        self.path = path
        with self._open() as file:
            if "Header" not in file:
                raise VirgoError("has no Header group, so it is not a Gadget snapshot")
            self.is_catalogue = "Ngroups_ThisFile" in file["Header"].attrs
            self._datasets = DATASETS | _gas_datasets(file) | settings.names
            self.header = _read_header(Conventions(file), self.is_catalogue, self._datasets)
            groups = {
                name: file[name] for name in file if name.startswith(("PartType", *CATALOGUE))
            }
            self._shapes = {
                f"{group}/{name}": dataset.shape
                for group, held in groups.items()
                for name in set(self._datasets.values())
                if isinstance(held, h5py.Group)
                and name in held
                and isinstance(dataset := held[name], h5py.Dataset)
            }

    def lacks(self, kind: int, fields: list[str]) -> list[str]:
        """The datasets that are missing."""
        return [name for each in fields if (name := self._name(kind, each)) not in self._shapes]

    def read(self, kind: int, fields: list[str], start: int, stop: int) -> dict[str, np.ndarray]:
        """Read a run of this file's particles of one type."""
        names, count = {field: self._name(kind, field) for field in fields}, self.header.count(kind)
        for field, name in names.items():
            shape = self._shapes[name]
            row = shape[1:] if field.endswith("_lengths") else (3,) if field in VECTORS else ()
            if shape != (count, *row):
                raise VirgoError(f"{name} has shape {shape}, but the header counts {count}")
        if start == stop:  # asked for the checks alone
            return {}
        with self._open() as file:
            return {field: file[name][start:stop] for field, name in names.items()}

    def _name(self, kind: int, field: str) -> str:
        group = list(CATALOGUE)[kind] if self.is_catalogue else f"PartType{kind}"
        return f"{group}/{self._datasets.get(field, field)}"

    def _open(self) -> h5py.File:
        try:
            # Parallel file systems often have no locks, and reading needs none.
            return h5py.File(self.path, "r", locking="best-effort")
        except OSError as error:
            raise VirgoError(f"is truncated or damaged: {last_line(error)}") from error


def _gas_datasets(file: h5py.File) -> dict[str, str]:
    """The name by which this file has each field of the gas, or else the usual one."""
    gas = file.get("PartType0", ())
    return {
        name: next((each for each in field.datasets if each in gas), field.datasets[0])
        for name, field in FIELDS.items()
        if field.datasets
    }


def _read_header(conventions: Conventions, is_catalogue: bool, datasets: dict[str, str]) -> Header:
    values = conventions.values
    if is_catalogue:
        counts, totals = (
            [values(f"{name}_{which}", 0)[0] for name in CATALOGUE.values()]
            for which in ("ThisFile", "Total")
        )
    elif counts := values("NumPart_ThisFile"):
        high = values("NumPart_Total_HighWord") + [0] * len(counts)
        # A 32-bit low word, which some writers store as signed.
        totals = [
            total if total >= 2**32 else total % 2**32 + (word << 32)
            for total, word in zip(values("NumPart_Total", *counts), high, strict=False)
        ]
    else:
        raise VirgoError("its Header lacks NumPart_ThisFile, so it is not a Gadget snapshot")
    return Header(
        counts=tuple(map(int, counts)),
        totals=tuple(map(int, totals)),
        files=max(int(values("NumFiles" if is_catalogue else "NumFilesPerSnapshot", 1)[0]), 1),
        time=conventions.time(),
        box=conventions.box(),
        masses=tuple(values("MassTable")),
        facts=conventions.facts(),
        factors=conventions.factors(datasets),
    )
