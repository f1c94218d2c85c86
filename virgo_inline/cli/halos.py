"""`virgo-inline halos`, `tree` and `rules`."""

import argparse

from ..errors import about
from ..parallel.world import world
from ..progress import doing
from ..rules.mining import Thresholds
from ..settings.halos import FINDERS, MAIN_PROGENITORS, HaloSettings
from .command import add_input_options, overridden, read_settings

HALO_OPTIONS = {
    "finder": (FINDERS, "fof finds the haloes in snapshots"),
    "linking_length": ("B", "for fof, in mean particle spacings"),
    "min_size": ("N", "for fof, the particles of the smallest group"),
    "min_shared": ("N", "a link needs at least so many particles"),
    "max_gap": ("N", "outputs that a link may skip"),
    "main_progenitor": (MAIN_PROGENITORS, "count is the paper's rule"),
}
RULE_OPTIONS = {
    "min_support": ("SHARE", "of all particles that are in a halo"),
    "min_count": ("N", "the particles that a rule needs"),
    "min_confidence": ("SHARE", "of the antecedent's particles"),
    "max_length": ("N", "items on both sides together; 0 for any"),
    "limit": ("N", "refuse more itemsets or rules than this"),
}
RULE_DEFAULTS = Thresholds(min_count=10, max_length=3)


def add_halos(parser: argparse.ArgumentParser) -> None:
    """The options of `halos`."""
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="catalogues of AHF, SUBFIND, HBT-HERONS, SOAP or VELOCIraptor, or snapshots",
    )
    parser.add_argument("-o", "--output", required=True, metavar="RUN", help="made, or continued")
    _add_settings(parser, HALO_OPTIONS, HaloSettings())
    add_input_options(parser)
    parser.set_defaults(action=_halos)


def add_tree(parser: argparse.ArgumentParser) -> None:
    """The options of `tree`."""
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("--halo", type=int, metavar="ID", help="default: the largest")
    parser.add_argument("--at", type=int, metavar="N", help="the halo's output; default: the last")
    meaning = "print how steady all main branches are, in place of one tree"
    parser.add_argument("--quality", action="store_true", help=meaning)
    parser.add_argument("--settings", metavar="FILE.toml", help="for units; see docs/settings.md")
    parser.set_defaults(action=_tree)


def add_rules(parser: argparse.ArgumentParser) -> None:
    """The options of `rules`."""
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("-o", "--output", required=True, metavar="FILE.csv")
    parser.add_argument("--outputs", nargs="+", type=int, metavar="N", help="default: all")
    parser.add_argument("--by", choices=("particles", "mass"), help="mine bins, not haloes")
    parser.add_argument("--bins", type=int, default=40, metavar="N", help="default: 40")
    _add_settings(parser, RULE_OPTIONS, RULE_DEFAULTS)
    parser.set_defaults(action=_rules)


def _add_settings(parser: argparse.ArgumentParser, options: dict, defaults: object) -> None:
    for name, (shown, meaning) in options.items():
        default = getattr(defaults, name)
        kind: dict = {"choices": shown} if isinstance(shown, tuple) else {"metavar": shown}
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=type(default), help=f"{meaning}; default: {default}", **kind)


def _halos(arguments: argparse.Namespace) -> None:
    from ..series import mine_halos

    comm, settings = world(), read_settings(arguments, halos=HALO_OPTIONS)
    mine_halos(arguments.sources, arguments.output, settings, comm)


@doing("reading the trees")
def _tree(arguments: argparse.Namespace) -> None:
    import numpy as np

    from ..export.tree_files import drawn_quality, drawn_tree
    from ..results.forest import Forest, find_halo
    from ..results.lineage import Lineage
    from ..results.run import open_run
    from ..results.tree_quality import tree_quality
    from ..store.folder import HALOS, required_outputs

    run = open_run(arguments.run, arguments.settings)
    lineage = Lineage(required_outputs(run.path, HALOS, run.outputs[HALOS]), run.units(HALOS))
    if arguments.quality:
        quality = tree_quality(lineage.nodes, lineage.outputs, lineage.first, lineage.places(True))
        print(*drawn_quality(quality), sep="\n")
        return
    numbers = lineage.outputs["number"]
    number = numbers[-1] if arguments.at is None else arguments.at
    rows = np.arange(*lineage.first[np.searchsorted(numbers, [number, number + 1])])
    with about(arguments.run):
        row = find_halo(lineage.nodes, rows, number, arguments.halo)
        forest = Forest.around(lineage, [row])
        print(*drawn_tree(forest, forest.row(number, lineage.nodes["id"][row])), sep="\n")


def _rules(arguments: argparse.Namespace) -> None:
    import csv

    from ..export.targets import text_output
    from ..parallel.ranks import Ranks
    from ..results.long_rules import mine_histories
    from ..rules.mining import Rule

    with Ranks(world()) as ranks:
        thresholds = overridden(RULE_DEFAULTS, arguments, *RULE_OPTIONS)
        rules = mine_histories(
            arguments.run, arguments.outputs, thresholds, arguments.by, arguments.bins, ranks
        )
        if ranks.rank:
            return
        with text_output(arguments.output, rb"\Aantecedent,consequent,") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(Rule._fields)
            for rule in rules:
                writer.writerow(
                    [*(" ".join(map(str, sorted(side))) for side in rule[:2]), *rule[2:]]
                )
