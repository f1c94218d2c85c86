"""From the name that a user types to the files of a snapshot."""

import re
from pathlib import Path

from ..errors import VirgoError
from .dat import FILES

PART = re.compile(r"(?P<base>.+)\.(?P<index>\d+)(?P<ending>\.hdf5|\.h5)?")
ENDINGS = ("", ".hdf5", ".h5", ".0", ".0.hdf5", ".0.h5")


def dat_base(path: str) -> str | None:
    """The base name of the paper's four files, if `path` is that or one of them."""
    for ending, _ in FILES.values():
        if path.endswith(ending):
            return path.removesuffix(ending)
    if not Path(path).is_file() and any(Path(path + end).is_file() for end, _ in FILES.values()):
        return path
    return None


def any_file(path: str) -> str:
    """One file of the snapshot meant by a file name, a base name or a snapdir."""
    if Path(path).is_dir():
        parts = [PART.fullmatch(str(each)) for each in sorted(Path(path).iterdir())]
        firsts = [part.string for part in parts if part and part["index"] == "0"]
        if len(firsts) != 1:
            raise VirgoError("is a folder, but not that of one snapshot's parts; name the files")
        return firsts[0]
    for ending in ENDINGS:
        if Path(path + ending).is_file():
            return path + ending
    raise VirgoError("no such file")


def is_part(path: str) -> bool:
    """Whether a file is named as one of several."""
    return bool(PART.fullmatch(path))


def all_parts(path: str, files: int) -> list[str]:
    """Every file of a snapshot of `files` parts, one of which is `path`."""
    if files == 1:
        return [path]
    part = PART.fullmatch(path)
    if not part or int(part["index"]) >= files:
        raise VirgoError(f"its header counts {files} files, but it is not named as one of them")
    paths = []
    for index in range(files):
        paths.append(f"{part['base']}.{index}{part['ending'] or ''}")
        if not Path(paths[-1]).is_file():
            raise VirgoError(f"part {paths[-1]} of its {files} files is missing")
    return paths


def snapshot_number(path: str) -> int | None:
    """The NNN of `<base>_NNN`, before any part number and ending."""
    found = re.search(r"(?:_(\d+)|(?<![\d.])(\d{3,4}))(?:\.\d+)?(?:\.[a-z]\w*)?$", Path(path).name)
    return int(found[1] or found[2]) if found else None
