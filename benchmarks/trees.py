"""From AHF's text to trees, on a series that is tiled to a larger size.

    python benchmarks/trees.py FOLDER_OF_AHF_PARTICLES --tiles 64 [--repeats 10]

With --repeats, the series runs forwards and backwards that often, to show that memory stays level.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from timing import best_seconds, timed_command

from virgo_inline import Forest, Pipeline
from virgo_inline.halos.memberships import Memberships
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.readers.ahf import open_ahf
from virgo_inline.settings import HaloSettings


def read(path: Path) -> Memberships:
    return open_ahf(str(path)).read_halos(HaloSettings(), Ranks())


def tile(source: Path, target: Path, tiles: int) -> int:
    """Write copies with other IDs side by side, and count the memberships."""
    catalogue = read(source)
    lists = np.split(catalogue.particle, np.cumsum(catalogue.halos["particles"])[:-1])
    with target.open("w") as file:
        file.write(f"{tiles * len(lists)}\n")
        for copy in range(tiles):
            for name, members in zip(catalogue.halos["id"].tolist(), lists, strict=True):
                file.write(f"{len(members)} {name + copy * 10**6}\n")
                file.write("\t1\n".join(map(str, (members + copy * 2**18).tolist())) + "\t1\n")
    if (properties := source.with_suffix(".AHF_halos")).exists():
        header, *lines = properties.read_text().splitlines(keepends=True)
        target.with_suffix(".AHF_halos").write_text(header + "".join(lines) * tiles)
    return tiles * len(catalogue.particle)


def mine_by_scipy(catalogues: list[Memberships]) -> int:
    """Count the shared particles of all pairs of haloes as one sparse product."""
    firsts = np.cumsum([0, *(len(each.halos) for each in catalogues)])
    particle = np.concatenate([each.particle.astype(np.int32) for each in catalogues])
    halo = np.concatenate(
        [
            (each.code >> 1) + np.int32(first)
            for each, first in zip(catalogues, firsts, strict=False)
        ]
    )
    held = csr_array((np.ones(len(halo), np.int32), (particle, halo)))
    return int(((held.T @ held).data >= 10).sum())


def mine(catalogues: list[Memberships], run: Path) -> None:
    with Pipeline(run=run, fronts=False) as pipeline:
        for number, catalogue in enumerate(catalogues):
            pipeline.output_halos(number, number, catalogue)


def time_results(run: Path, folder: Path) -> None:
    targets = {"export": ["-o", folder / "export"], "report": ["-o", folder / "report.html"]}
    for command, options in (targets | {"tree": []}).items():
        print(f"    {command}: {timed_command('virgo-inline', command, run, *options)}")
    shutil.rmtree(folder / "export")


def compare(source_folder: Path, tiles: int = 64, repeats: int = 1) -> None:
    sources = sorted(source_folder.glob("*.AHF_particles"))
    with tempfile.TemporaryDirectory() as name:
        folder, paths = Path(name), []
        total = sum(tile(each, folder / each.name, tiles) for each in sources)
        for repeat in range(repeats):
            for source in sources[:: -1 if repeat % 2 else 1]:
                paths.append(folder / f"out_{len(paths):03d}.AHF_particles")
                paths[-1].hardlink_to(
                    folder / source.name
                )  # a symbolic link would count as a repeat
                if (properties := (folder / source.name).with_suffix(".AHF_halos")).exists():
                    paths[-1].with_suffix(".AHF_halos").hardlink_to(properties)
        cases = {"as AHF links": (len(sources), "--min-shared", 11, "--max-gap", 0)}
        cases |= {f"{count} outputs": (count,) for count in (len(sources), len(paths))}
        for title, (count, *options) in cases.items():
            cost = timed_command(
                "virgo-inline", "halos", *paths[:count], *options, "-o", folder / title
            )
            links = Forest.read(folder / title).rules["is_main"].sum()
            print(f"  {title}, {total * count // len(sources)} memberships: {cost}; {links} links")
            if not options:
                time_results(folder / title, folder)
        catalogues = [read(path) for path in paths[: len(sources)]]
        mine(catalogues[:2], folder / "warm")
        ours = best_seconds(lambda: mine(catalogues, folder / "python"), 1)
        theirs = best_seconds(lambda: mine_by_scipy(catalogues), 1)
        print(
            f"  without reading: Python {ours:.2f} s ({theirs / ours:.1f}x) | SciPy {theirs:.2f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source_folder", type=Path, metavar="FOLDER")
    parser.add_argument("--tiles", type=int, default=64)
    parser.add_argument("--repeats", type=int, default=1)
    compare(**vars(parser.parse_args()))
