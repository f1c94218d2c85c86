"""HDF5 snapshots (Gadget's format 3, and SWIFT's), and Gadget-4's halo catalogues."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from ..errors import VirgoError, last_line
from ..fields import FIELDS
from ..settings import InputSettings
from .conventions import Conventions
from .part import VECTORS, Header
from .snapshot import is_hdf5
from .subfind_names import SUBFIND_FIELDS

DATASETS = {"group": "FOFGroupIDs", "bound_to": "GroupNr_bound"}
DATASETS |= {field: names[0] for field, names in SUBFIND_FIELDS.items()}
BLACK_HOLE_MASS = "DynamicalMasses"  # SWIFT's black holes have no Masses
# A catalogue is read as a snapshot whose two types are groups and subhaloes.
CATALOGUE = {"Group": ("Ngroups",), "Subhalo": ("Nsubhalos", "Nsubgroups")}  # the last is AREPO's


class Hdf5Part:
    """One HDF5 file of a snapshot or catalogue."""

    def __init__(self, path: str, settings: InputSettings) -> None:
        self.path = path
        with open_hdf5(self.path) as file:
            if "Header" not in file:
                raise VirgoError("has no Header group, so it is not a Gadget snapshot")
            self.is_catalogue = "Ngroups_ThisFile" in file["Header"].attrs
            self.is_arepos = "Nsubgroups_ThisFile" in file["Header"].attrs
            self._datasets = DATASETS | _gas_datasets(file) | settings.names
            self.header = _read_header(Conventions(file), self.is_catalogue, self._datasets)
            groups = {
                name: file[name] for name in file if name.startswith(("PartType", *CATALOGUE))
            }
            self._shapes = {
                f"{group}/{name}": dataset.shape
                for group, held in groups.items()
                for name in {*self._datasets.values(), BLACK_HOLE_MASS}
                if isinstance(held, h5py.Group)
                and name in held
                and isinstance(dataset := held[name], h5py.Dataset)
            }
            self.sources = _virtual_sources(path, (file[name] for name in self._shapes))

    def lacks(self, kind: int, fields: list[str]) -> list[str]:
        """The datasets that are missing."""
        return [name for each in fields if (name := self._name(kind, each)) not in self._shapes]

    def read(self, kind: int, fields: list[str], start: int, stop: int) -> dict[str, np.ndarray]:
        """Read a run of this file's particles of one type."""
        names, count = {field: self._name(kind, field) for field in fields}, self.header.count(kind)
        for field, name in names.items():
            shape = self._shapes[name]
            row = (
                shape[1:]
                if field.endswith(("_lengths", "_masses"))
                else (3,)
                if field in VECTORS
                else ()
            )
            if shape != (count, *row):
                raise VirgoError(f"{name} has shape {shape}, but the header counts {count}")
        if start == stop:  # asked for the checks alone
            return {}
        with open_hdf5(self.path) as file:
            return {field: read_dataset(file[name], start, stop) for field, name in names.items()}

    def _name(self, kind: int, field: str) -> str:
        group = list(CATALOGUE)[kind] if self.is_catalogue else f"PartType{kind}"
        name, other = f"{group}/{self._datasets.get(field, field)}", f"{group}/{BLACK_HOLE_MASS}"
        return (
            other
            if field == "mass" and name not in self._shapes and other in self._shapes
            else name
        )


@contextmanager
def open_hdf5(path: str, kind: str = "a snapshot") -> Iterator[h5py.File]:
    """A file that should be of some `kind`. What goes wrong in reading it becomes a message."""
    try:
        # Parallel file systems often have no locks, and reading needs none.
        file = h5py.File(path, "r", locking="best-effort")
    except OSError as error:
        cause = "is truncated or damaged" if is_hdf5(path) else f"is not {kind}"
        raise VirgoError(f"{cause}: {last_line(error)}") from error
    try:
        with file:
            yield file
    except (TypeError, ValueError, KeyError, IndexError, AttributeError) as error:
        raise VirgoError(f"is not laid out as {kind} is: {last_line(error)}") from error


def read_dataset(dataset: h5py.Dataset, start: int, stop: int) -> np.ndarray:
    """Some rows, however they are compressed."""
    layout = dataset.id.get_create_plist()
    if not all(
        h5py.h5z.filter_avail(layout.get_filter(at)[0]) for at in range(layout.get_nfilters())
    ):
        import hdf5plugin  # noqa: F401  # Blosc, Zstandard, LZ4 and others
    stored = dataset.id.get_type()
    if stored.get_class() != h5py.h5t.INTEGER or stored.get_size() in (1, 2, 4, 8):
        return dataset[start:stop]
    values = np.empty((stop - start, *dataset.shape[1:]), np.uint64)  # such as Gadget-4's 48 bits
    dataset.read_direct(values, np.s_[start:stop])
    return values


def _virtual_sources(path: str, datasets: Iterable[h5py.Dataset]) -> list[str]:
    """The files behind virtual datasets. HDF5 would read one that is missing as zeros."""
    wanted = defaultdict[str, set[str]](set)
    for dataset in (each for each in datasets if each.is_virtual):
        for source in (each for each in dataset.virtual_sources() if each.file_name != "."):
            wanted[source.file_name].add(source.dset_name)
    files = []
    for name, inside in wanted.items():
        places = Path(name), Path(path).parent / name, Path(path).with_name(Path(name).name)
        files.append(str(next((each for each in places[::-1] if each.is_file()), places[1])))
        try:
            with h5py.File(files[-1], "r", locking="best-effort") as file:
                is_whole = all(each in file for each in inside)
        except OSError:
            is_whole = False
        if not is_whole:
            raise VirgoError(f"its part {files[-1]} is missing or damaged")
    return files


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
            [max(values(f"{name}_{which}", 0)[0] for name in names) for names in CATALOGUE.values()]
            for which in ("ThisFile", "Total")
        )
    elif counts := values("NumPart_ThisFile"):
        high = values("NumPart_Total_HighWord") + [0] * len(counts)
        # A 32-bit low word, which some writers store as signed.
        totals = [
            int(total) if total >= 2**32 else int(total) % 2**32 + (int(word) << 32)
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
