"""Fill frozen dataclasses from a TOML file, and refuse what they do not define."""

import difflib
import math
import os
import tomllib
from collections.abc import Iterable
from dataclasses import field, fields, is_dataclass
from typing import Any

from .errors import AnyPath, VirgoError, about
from .storage import read_text

KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def setting(
    default: Any,
    *,
    low: float = 0,
    high: float = math.inf,
    among: tuple = (),
    kind: type | None = None,
) -> Any:
    """A field with its allowed values: from `low` to `high`, or one of `among`."""
    limits = {"kind": kind or type(default), "low": low, "high": high, "among": among}
    return field(default=default, metadata=limits)


class Checked:
    """A dataclass of settings that checks its values, from a file or from Python alike."""

    def __post_init__(self) -> None:
        for each in fields(self):  # type: ignore[arg-type]
            value = getattr(self, each.name)
            if not each.metadata or value is each.default:
                continue
            value = _plain(value)
            if isinstance(each.default, tuple):
                value = tuple(value) if isinstance(value, list | tuple) else (value,)
            elif each.metadata["among"] and isinstance(value, str):
                value = value.strip().lower()
            object.__setattr__(self, each.name, value)
            for part in value if isinstance(each.default, tuple) else [value]:
                _check(each.name, part, **each.metadata)


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's, and a path as text."""
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _check(name: str, value: Any, kind: type, low: float, high: float, among: tuple) -> None:
    if (type(value), kind) not in ((kind, kind), (int, float)):
        wanted = KINDS[kind]
    elif among and value not in among:
        wanted = " or ".join(repr(choice) for choice in among)
    elif kind in (int, float) and not (low <= value <= high and value < math.inf):
        wanted = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    else:
        return
    raise VirgoError(f"{name} is {value!r}; it must be {wanted}")


def read_table(path: AnyPath) -> dict[str, Any]:
    """The contents of a TOML file."""
    with about(path):
        try:
            return _in_lower_case(tomllib.loads(read_text(path)))
        except tomllib.TOMLDecodeError as error:
            raise VirgoError(f"is not valid TOML: {error}") from error


def _in_lower_case(table: dict[str, Any]) -> dict[str, Any]:
    lowered = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise VirgoError(f"sets {key.lower()} twice")
        lowered[key.lower()] = _in_lower_case(value) if isinstance(value, dict) else value
    return lowered


def fill[Section](
    kind: type[Section], table: Any, name: str = "", others: Iterable[str] = ()
) -> Section:
    """Build the dataclass `kind` from the table called `name`, passing over the keys `others`."""
    if not isinstance(table, dict):
        raise VirgoError(f"{name} must be a table, written [{name}]")
    known: dict[str, Any] = {each.name: each.type for each in fields(kind)}  # type: ignore[arg-type]
    values = {}
    for key, value in table.items():
        full_name = f"{name}.{key}".lstrip(".")
        if key in known:
            nested = is_dataclass(known[key])
            values[key] = fill(known[key], value, full_name) if nested else value
        elif key not in others:
            close = difflib.get_close_matches(key, [*known, *others], 1)
            hint = f"did you mean {close[0]}?" if close else f"known here: {', '.join(known)}"
            raise VirgoError(f"unknown setting {full_name}; {hint}")
    try:
        return kind(**values)
    except VirgoError as error:
        raise VirgoError(f"{name}.{error}".lstrip(".")) from error
