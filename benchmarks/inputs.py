"""Series of three outputs to time, made up from a seed or read from real files."""

from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import numpy as np
import scenes
from scipy.spatial import cKDTree

from virgo_inline import Gas, open_snapshot
from virgo_inline.fields import WHOLE
from virgo_inline.readers.snapshot import open_files

OUTPUTS = 3
SCENE_PARTICLES = 590_000  # of `merger` at scale 1
DATASETS = ("ParticleIDs", "Coordinates", "ShockNormal", "MachNumber", "SmoothingLength")
TILED = (*WHOLE, "entropy_rate")


@dataclass
class Series:
    """The same particles as snapshots, and as the raw rows that host.c reads."""

    folder: Path
    box: float
    paths: list[Path]

    @staticmethod
    def write(folder: Path, name: str, outputs, box: float) -> Series:
        """Each output is `Gas`, or the positions of dark matter."""
        folder.mkdir(parents=True)
        paths = []
        for number, particles in enumerate(outputs):
            is_gas = isinstance(particles, Gas)
            columns = (
                list(particles.columns.values())[:5]
                if is_gas
                else [np.arange(len(particles)), particles]
            )
            paths.append(folder / f"snap_{number:03d}.hdf5")
            with h5py.File(paths[-1], "w") as file:
                counts = np.array([is_gas, not is_gas]) * len(particles)
                file.create_group("Header").attrs.update(
                    NumPart_ThisFile=counts, BoxSize=box, Time=number
                )
                file.create_group(f"PartType{int(not is_gas)}").update(
                    dict(zip(DATASETS, columns, strict=False))
                )
            rows = np.zeros(len(particles), "u8,3f8,3f8,f8,f8")
            for field, values in zip(rows.dtype.names, columns, strict=False):
                rows[field] = values
            rows.tofile(folder / f"{name}_{number}.raw")
        return Series(folder, box, paths)


def made_up_gas(folder: Path, seed: int, count: int, shocked: float = 1.0) -> Series:
    """The merger scene. With unshocked gas it is in order of place, as a simulation keeps it."""

    def at(number: int) -> Gas:
        *fields, _, _ = scenes.snapshot(
            "merger", seed, number, scale=shocked * count / SCENE_PARTICLES
        )
        gas = Gas(np.arange(len(fields[0])), *fields)
        if shocked < 1:
            copies = round(1 / shocked)
            gas = gas.take(np.repeat(cKDTree(gas.position).indices, copies))
            gas.id[:] = np.arange(len(gas))
            gas.mach[gas.id % copies > 0] = 0
        return gas

    return Series.write(folder, "gas", map(at, range(OUTPUTS)), 0)


def real_gas(folder: Path, paths: list[Path]) -> Series:
    snapshots = [open_snapshot(path) for path in paths[:OUTPUTS]]
    return Series.write(folder, "gas", (each.read() for each in snapshots), snapshots[0].box[0])


def tiled_gas(gas: Gas, box: np.ndarray, corners: np.ndarray) -> Gas:
    """Copies of the whole gas of a periodic box, at some corners that count in its sides."""
    copies = Gas.of({name: np.concatenate([gas.columns[name]] * len(corners)) for name in TILED})
    copies.position.reshape(len(corners), -1, 3)[:] += (corners * box)[:, None]
    first = int(corners[0] @ [2**14, 2**7, 1]) * len(gas)  # so that ranks' IDs differ
    return replace(copies, id=first + np.arange(len(copies)), units=gas.units)


def clumps(seed: int, count: int) -> np.ndarray:
    """Dark matter of spacing 1, with two fifths in clumps of all sizes that have steep cores."""
    random, side = np.random.default_rng(seed), count ** (1 / 3)
    sizes = np.minimum(20 / random.random(count // 400), count / 30).astype(int)
    size = np.repeat(sizes, sizes)[: 2 * count // 5, None]
    centre = np.repeat(random.uniform(0, side, (len(sizes), 3)), sizes, 0)[: len(size)]
    inside = centre + scenes.directions(random, len(size)) * 0.1 * np.cbrt(size) * random.random(
        size.shape
    )
    return np.vstack([inside, random.uniform(0, side, (count - len(size), 3))]) % side


def made_up_dark_matter(folder: Path, seed: int, count: int) -> Series:
    random, position, side = np.random.default_rng(seed), clumps(seed, count), count ** (1 / 3)
    moved = (position + random.normal(0, 0.02, position.shape) for _ in range(OUTPUTS))
    return Series.write(folder, "dark", ((each % side).astype("f4") for each in moved), side)


def real_dark_matter(folder: Path, paths: list[Path]) -> Series:
    """The last snapshots of a periodic run, each tiled eight times."""
    snapshots = [open_files(path) for path in paths[-OUTPUTS:]]
    side, corners = snapshots[0].box[0], np.indices((2, 2, 2)).reshape(3, 8).T[:, None]
    ordered = (each.column(1, "position")[np.argsort(each.column(1, "id"))] for each in snapshots)
    tiled = ((each + side * corners).reshape(-1, 3).astype("f4") for each in ordered)
    return Series.write(folder, "dark", tiled, 2 * side)
