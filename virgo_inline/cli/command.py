"""What both commands share: one voice for all ranks, and errors without tracebacks."""

import argparse
import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from ..errors import explain
from ..parallel.world import speaks
from ..progress import showing_progress
from ..settings import SHOCK_SOURCES, Settings

log = logging.getLogger("virgo_inline")


class Parser(argparse.ArgumentParser):
    """Complains once, however many ranks there are."""

    def error(self, message: str) -> NoReturn:
        if speaks():
            super().error(message)
        sys.exit(2)


def add_common_options(parser: argparse.ArgumentParser) -> None:
    """The options that most commands have."""
    parser.add_argument("--settings", metavar="FILE.toml", help="see docs/settings.md")
    parser.add_argument("-q", "--quiet", action="store_true", help="print warnings and errors only")


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """The options of every command that reads snapshots."""
    meaning = "in place of the header's: one periodic side, or three as X,Y,Z; 0 is open"
    parser.add_argument("--box-size", type=sides, metavar="L", help=meaning)
    meaning = "of each rank; default: OMP_NUM_THREADS, within the rank's share of its node"
    parser.add_argument("--threads", type=int, metavar="N", help=meaning)
    add_common_options(parser)


def add_shock_options(parser: argparse.ArgumentParser) -> None:
    """The options of every command that reads gas."""
    meaning = "find shocks in the gas, or take the host's; default: gas, where that is whole"
    parser.add_argument("--shocks", dest="source", choices=SHOCK_SOURCES, help=meaning)
    add_input_options(parser)


def sides(text: str) -> list[float]:
    return [float(side) for side in text.split(",")]


def read_settings(arguments: argparse.Namespace, **tables: Iterable[str]) -> Settings:
    """The settings file's, overridden by the options that are named for each of its tables."""
    settings = Settings.read(arguments.settings)
    changed = {
        table: overridden(getattr(settings, table), arguments, *names)
        for table, names in (tables | {"input": ["box_size"], "parallel": ["threads"]}).items()
    }
    return replace(settings, **changed)


def overridden(settings: Any, arguments: argparse.Namespace, *names: str) -> Any:
    """The settings, with those of the named options that the command line gives."""
    given = {name: getattr(arguments, name) for name in names}
    return replace(settings, **{name: value for name, value in given.items() if value is not None})


def execute(parser: Parser, argv: Sequence[str] | None) -> int:
    """Parse, call the `action` that the parser names, and return the exit status."""
    arguments = parser.parse_args(argv)
    # Otherwise every rank starts a thread for every core, for products too small to share.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing PyTorch and numba makes a million objects that never become garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    logging.basicConfig(format=f"{parser.prog}: %(message)s")
    quiet = getattr(arguments, "quiet", False) or not speaks()
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    action: Callable[[argparse.Namespace], None] = arguments.action
    try:
        with showing_progress():
            action(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        if os.getenv("VIRGO_TRACEBACK"):
            raise
        if speaks():
            log.error("error: %s", explain(error))
        return explain(error).status
    return 0
