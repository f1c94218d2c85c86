"""The `virgo-inline` command. Each action imports what it needs, so that `--help` is quick."""

import argparse
from collections.abc import Sequence

from ..parallel.world import world
from ..settings import CLASSIFIERS
from . import config, halos, maps, results
from .command import Parser, add_input_options, add_shock_options, execute, read_settings

FALLBACK = "default: svdkl, or knn if that cannot be used"


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = Parser(prog="virgo-inline", description="Tell which shock front each particle is on.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    label = commands.add_parser("label", help="find the shocks and fronts of snapshots")
    label.add_argument("snapshots", nargs="+", metavar="SNAPSHOT")
    label.add_argument("--model", help="a folder written by virgo-train")
    label.add_argument("-o", "--output", required=True, metavar="RUN", help="made, or continued")
    label.add_argument(
        "--frozen",
        action="store_true",
        default=None,
        help="apply the model as it is, without linking or tracking",
    )
    label.add_argument("--classifier", choices=CLASSIFIERS, help=FALLBACK)
    add_shock_options(label)
    label.set_defaults(action=_label)

    classify = commands.add_parser("classify", help="apply only a model, particle by particle")
    classify.add_argument("snapshots", nargs="+", metavar="SNAPSHOT")
    classify.add_argument("--model", required=True, help="a folder written by virgo-train")
    classify.add_argument("-o", "--output", required=True, metavar="DIR")
    classify.add_argument("--classifier", choices=CLASSIFIERS, help=FALLBACK)
    add_input_options(classify)
    classify.set_defaults(action=_classify)

    halos.add_halos(commands.add_parser("halos", help="record haloes' members, and link them"))
    halos.add_tree(commands.add_parser("tree", help="print a halo's merger tree"))
    halos.add_rules(commands.add_parser("rules", help="mine a run's haloes for longer rules"))

    results.add_export(commands.add_parser("export", help="write a run as HDF5, CSV and VTK"))
    results.add_report(commands.add_parser("report", help="write a run as one HTML page"))
    maps.add_map(commands.add_parser("map", help="project an output's shocks, as FITS or PNG"))

    replay = commands.add_parser("replay", help="make a host's dumped calls again")
    replay.add_argument("dump", metavar="DUMP")
    replay.add_argument("-o", "--output", required=True, metavar="RUN")
    replay.set_defaults(action=_replay)

    doctor = commands.add_parser("doctor", help="check this installation, and compile its kernels")
    doctor.set_defaults(action=_doctor)

    flags = commands.add_parser("config", help="print how to compile and link a host")
    config.add_options(flags)
    flags.set_defaults(action=config.show)
    return execute(parser, argv)


def _label(arguments: argparse.Namespace) -> None:
    from ..series import label_snapshots

    comm = world()
    settings = read_settings(arguments, fronts=["frozen", "classifier"], shocks=["source"])
    label_snapshots(arguments.snapshots, arguments.output, arguments.model, settings, comm)


def _classify(arguments: argparse.Namespace) -> None:
    from ..export.classified import classify_snapshots

    comm, settings = world(), read_settings(arguments, fronts=["classifier"])
    classify_snapshots(arguments.snapshots, arguments.model, arguments.output, settings, comm)


def _replay(arguments: argparse.Namespace) -> None:
    from ..replay import replay

    replay(arguments.dump, arguments.output, world())


def _doctor(arguments: argparse.Namespace) -> None:
    from .doctor import examine

    examine()
