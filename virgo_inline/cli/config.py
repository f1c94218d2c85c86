"""`virgo-inline config`: what a host's build needs to know of this installation."""

import argparse
import os
import shlex
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

from ..errors import VirgoError


def native() -> Path:
    """Where the libraries and headers are installed."""
    # Not beside this file: an editable installation keeps what it compiled elsewhere.
    from importlib.metadata import distribution

    return Path(str(distribution("virgo-inline").locate_file("virgo_inline/native")))


def libpython() -> Path:
    """This Python's shared library."""
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}"
    folders = [sysconfig.get_config_var("LIBDIR"), Path(sys.base_prefix, "lib")]
    for path in (Path(each, name + end) for each in folders for end in (".so.1.0", ".dylib")):
        if path.is_file():
            return path
    raise VirgoError(
        f"{sys.executable}: this Python has no shared {name}; install that (Debian: "
        f"apt install {name}; conda: conda install libpython), "
        "or use a Python built with --enable-shared"
    )


def _compiler_flags() -> list[str]:
    # Paths go as lists of byte values: no way of quoting survives the shell, make and CMake alike.
    paths = {"VIRGO_PYTHON_BYTES": sys.executable, "VIRGO_LIBPYTHON_BYTES": str(libpython())}
    macros = [f"-D{name}={','.join(map(str, os.fsencode(path)))}" for name, path in paths.items()]
    return [f"-I{native() / 'include'}", *macros]


def _linker_flags() -> list[str]:
    # Named in full and always needed, so that the flags work before the sources too.
    library = native() / "libvirgo_inline.so"
    return [f"-Wl,--push-state,--no-as-needed,{library},--pop-state", f"-Wl,-rpath,{native()}"]


OPTIONS: dict[str, tuple[str, Callable[[], list[str]]]] = {
    "cflags": ("compiler flags", _compiler_flags),
    "libs": ("linker flags", _linker_flags),
    "cmake-dir": ("the value for virgo_inline_DIR", lambda: [str(native() / "cmake")]),
    "adapter": (
        "the source file for OpenGadget3",
        lambda: [str(native() / "opengadget3/virgo_adapter.cpp")],
    ),
    "gadget4-adapter": (
        "the source file for Gadget-4",
        lambda: [str(native() / "gadget4/virgo_adapter.cc")],
    ),
    "fortran": (
        "the sources of the Fortran module",
        lambda: sorted(map(str, native().glob("fortran/*"))),
    ),
}


def add_options(parser: argparse.ArgumentParser) -> None:
    """One flag for each thing that can be asked for."""
    for name, (meaning, _) in OPTIONS.items():
        parser.add_argument(
            f"--{name}", dest="wanted", action="append_const", const=name, help=meaning
        )


def show(arguments: argparse.Namespace) -> None:
    """Print what was asked for; by default, compiler and linker flags."""
    wanted = arguments.wanted or ["cflags", "libs"]
    print(shlex.join(flag for name in wanted for flag in OPTIONS[name][1]()))
