"""Where a command may write: never into a run, and over nothing but its own earlier output."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from ..errors import AnyPath, VirgoError, about
from ..storage import staged
from ..store.folder import require_outside_runs

HEAD = 4096  # bytes at a file's start, in which its mark is sought
STREAMS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")  # these may lead to a file that a shell opened
# How each text file of an export begins, in every release.
MARKS = {
    r"fronts\.csv": rb"\Aoutput,time,shock_id,particles,",
    r"events\.csv": rb"\Aoutput,time,event_time,",
    r"mach_bins\.csv": rb"\Aoutput,time,shock_id,mach_low,",
    r"outputs\.csv": rb"\Aoutput,time,detections,",
    r"accretion\.csv": rb"\Aoutput,time,halo,shock_id,",
    r"fronts\.pvd": rb'<Collection>\n<DataSet timestep="[^"]*" file="fronts_',
    r"fronts_\d+\.vtp": rb'"UInt64">\n<PolyData>\n<Piece NumberOfPoints="\d+" NumberOfVerts=',
    r"halos\.csv": rb"\Aoutput,halo,time,level,",
    r"(progenitors|rules|splits)\.csv": rb"\Aoutput,halo,(progenitor|earlier|parent)_output,",
    r"mergers\.csv": rb"\Aoutput,halo,main_output,",
    r"substructure\.csv": rb"\Aoutput,halo,host,shared,",
    r"(confidence_histograms|binned_rules)\.csv": rb"\Aearlier_output,",
    r"accretion_histories\.csv": rb"\Afinal_halo,",
    r"tree_quality\.csv": rb"\Alevel,least_particles,",
    r"relics\.csv": rb"\Aoutput,time,shock_id,",
    r"tree_0_0_0\.dat": rb"written by virgo_inline\n",
}


@contextmanager
def text_output(path: AnyPath, mark: bytes) -> Iterator[TextIO]:
    """A file that appears whole, behind any link; or a pipe or device, which is written as it is.

    A file that is there already must be empty, or have the regular expression `mark` at its start.
    """
    with about(path):
        target = Path(path).resolve()
        if str(path).startswith(STREAMS) or (target.exists() and not target.is_file()):
            with Path(path).open("a", encoding="utf-8", newline="") as file:
                yield file
            return
        require_outside_runs(target)
        if target.exists() and target.stat().st_size and not _has_mark(target, mark):
            raise VirgoError("exists, and is no earlier output of this kind; choose another name")
        target.parent.mkdir(parents=True, exist_ok=True)
        with staged(target) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            yield file


@contextmanager
def export_folder(path: AnyPath) -> Iterator[Path]:
    """A folder whose files then take the place of all of an earlier export's, and of no others."""
    with about(path):
        target = Path(path).resolve()
        require_outside_runs(target)
        if target.exists() and not target.is_dir():
            raise VirgoError("exists, and is not a folder; choose another name")
        target.parent.mkdir(parents=True, exist_ok=True)
        with staged(target) as draft:
            draft.mkdir()
            yield draft
            earlier = _earlier_export(target)
            there = {each.name for each in target.glob("*")} - earlier
            if taken := sorted(there & {each.name for each in draft.iterdir()}):
                raise VirgoError(f"has a {taken[0]} that no export wrote; choose another folder")
            for name in sorted(earlier, reverse=True):  # AHF's layout goes before what marks it
                (target / name).unlink()


def _earlier_export(folder: Path) -> set[str]:
    files = [path for path in folder.glob("*") if path.is_file()]
    names = {path.name for path in files if _is_exported(path)}
    # Trees in AHF's layout have no mark. They are ours where they go with our later memberships.
    numbers = sorted(int(name[6:-5]) for name in names if name.startswith("halos_"))
    trees = {f"snap_{each:03d}.AHF_mtree{end}" for each in numbers[1:] for end in ("", "_idx")}
    return names | (trees & {path.name for path in files})


def _is_exported(path: Path) -> bool:
    if re.fullmatch(r"(shocks|halos)_\d+\.hdf5|forest\.h5", path.name):
        import h5py

        with suppress(OSError), h5py.File(path, "r", locking="best-effort") as file:
            has_labels = "PartType0/ShockID" in file and "PartType0/Coordinates" not in file
            has_trees = str(file.attrs.get("Writer")) == "virgo_inline"
            return has_labels or has_trees or set(file) == {"ParticleIDs", "HaloID"}
    return any(re.fullmatch(name, path.name) and _has_mark(path, MARKS[name]) for name in MARKS)


def _has_mark(path: Path, mark: bytes) -> bool:
    with path.open("rb") as file:
        return bool(re.search(mark, file.read(HEAD)))
