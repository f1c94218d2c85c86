"""`virgo-inline export` and `virgo-inline report`."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

from ..parallel.world import world
from .command import add_common_options, log


def add_export(parser: argparse.ArgumentParser) -> None:
    """The options of `export`."""
    _add_options(parser, "DIR", _export)


def add_report(parser: argparse.ArgumentParser) -> None:
    """The options of `report`."""
    _add_options(parser, "FILE.html", _report)
    meaning = "the output that the pictures show; default: the last"
    parser.add_argument("--at", type=int, metavar="N", help=meaning)


def _add_options(parser: argparse.ArgumentParser, target: str, action: Callable[..., None]) -> None:
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("-o", "--output", required=True, metavar=target)
    add_common_options(parser)
    parser.set_defaults(action=action)


def _export(arguments: argparse.Namespace) -> None:
    from ..export.folder import export_run

    _write(export_run, arguments)


def _report(arguments: argparse.Namespace) -> None:
    from ..report.page import write_report

    _write(partial(write_report, number=arguments.at), arguments)


def _write(write: Callable[[Any, str], None], arguments: argparse.Namespace) -> None:
    from ..parallel.ranks import Ranks
    from ..results.run import open_run

    with Ranks(world()) as ranks:
        if ranks.rank == 0:
            run = open_run(arguments.run, arguments.settings)
            write(run, arguments.output)
            for line in run.lacking():
                log.info("%s", line)
