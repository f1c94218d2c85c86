"""Writing files so that a failure or a kill never leaves one half written."""

import glob
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import AnyPath, VirgoError

UNFINISHED = ".unfinished"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Give a hidden path to make a file or folder at; it becomes `target` only if all goes well.

    A folder that exists gets the new files, and keeps whatever else the user has in it.
    """
    home = target if target.is_dir() else target.parent
    draft = home / f".{target.name}.{os.getpid()}{UNFINISHED}"
    _remove_abandoned(target)
    try:
        yield draft
        if draft.is_dir() and target.is_dir():
            for entry in sorted(draft.iterdir()):
                entry.replace(target / entry.name)
        else:
            draft.replace(target)
    finally:
        remove(draft)


def _remove_abandoned(target: Path) -> None:
    """Delete the drafts of this target that killed processes have left."""
    for home in (target, target.parent):
        for draft in home.glob(f".{glob.escape(target.name)}.*{UNFINISHED}"):
            maker = draft.name.removesuffix(UNFINISHED).rpartition(".")[2]
            if maker.isdecimal() and not _is_other_process(int(maker)):
                remove(draft)


def _is_other_process(pid: int) -> bool:
    try:
        os.kill(pid, 0)  # signal 0 only asks
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return pid != os.getpid()


def remove(path: Path) -> None:
    """Delete a file or folder of our own making, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def write_durably(path: Path, *contents: bytes | memoryview) -> None:
    """Write a new file, and wait until the disk has it."""
    with path.open("wb") as file:
        file.writelines(contents)
        file.flush()
        os.fsync(file.fileno())


def write_json(path: Path, record: dict[str, Any]) -> None:
    """Write or replace a JSON file."""
    with staged(path) as draft:
        write_durably(draft, (json.dumps(record, indent=2) + "\n").encode())


def read_text(path: AnyPath) -> str:
    """A text file that a user wrote, with Unix line ends."""
    try:
        return Path(path).read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise VirgoError("is not UTF-8 text; save it as that") from error


def read_json(path: Path, kind: str | None = None, newest: int = 0) -> dict[str, Any]:
    """Read a JSON file; with `kind`, check that it marks a folder of a format that we know."""
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise VirgoError(f"{path.name} is damaged: {error}") from error
    if not isinstance(record, dict):
        raise VirgoError(f"{path.name} is damaged: it holds no JSON object")
    if kind and (record.get("format") != kind or not isinstance(record.get("version"), int)):
        raise VirgoError(f"{path.name} is not that of a {kind}")
    if kind and record["version"] > newest:
        raise VirgoError(f"has format version {record['version']}; upgrade virgo_inline to read it")
    return record
