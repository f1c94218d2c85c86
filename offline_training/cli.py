"""The `virgo-train` command."""

import argparse
import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Any

from virgo_inline.cli.command import Parser, add_shock_options, execute, overridden, read_settings
from virgo_inline.parallel.world import speaks, world

from .settings import LABELERS, TrainSettings

MODEL_NAMES = {"knn": "k-NN", "plain": "plain network", "svdkl": "SV-DKL"}
SOURCE_NAMES = MODEL_NAMES | {
    "svdkl_needs_only": "SV-DKL, needed fields only",
    "finder": "the host's finder",
}
FRONTS_SHOWN = 12


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = Parser(
        prog="virgo-train",
        description="Measure the shocks of snapshots, and train the models that stand in for that.",
    )
    meaning = "the strength model learns from all, and the fronts' classifiers from the last"
    parser.add_argument("snapshots", nargs="+", metavar="SNAPSHOT", help=meaning)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="folder to write")
    parser.add_argument(
        "--labeler", choices=LABELERS, help=f"default: {TrainSettings.labeler}; the paper's: kernel"
    )
    parser.add_argument("--seed", type=int, help=f"default: {TrainSettings.seed}")
    parser.add_argument("--device", help="where the networks train, such as cuda; default: cpu")
    parser.add_argument("--overwrite", action="store_true", help="replace the model in MODEL")
    add_shock_options(parser)
    parser.set_defaults(action=_train)
    return execute(parser, argv)


def _train(arguments: argparse.Namespace) -> None:
    from .train import train

    comm = world()
    runtime = read_settings(arguments, shocks=["source"])
    settings = TrainSettings.read(arguments.settings)
    settings = overridden(settings, arguments, "labeler", "seed", "device")
    # PyTorch's optimisers import its GPU compiler, which reports leaks after our quick exit.
    if settings.device == "cpu":
        sys.modules["triton"] = None  # type: ignore[assignment]
    else:
        atexit.unregister(gc.freeze)
    facts = train(
        arguments.snapshots,
        arguments.output,
        settings,
        runtime=runtime,
        comm=comm,
        overwrite=arguments.overwrite,
    )
    if speaks() and not arguments.quiet:
        print(
            _summary(facts),
            _strength_summary(facts.get("strength")),
            f"Wrote {arguments.output}",
            sep="\n",
        )


def _summary(facts: dict[str, Any]) -> str:
    if not facts["fronts"]:
        return 'No front here: the model answers "no front" for all gas.'
    unlabelled, *sizes = facts["subset_particles"]
    lines = [f"Fronts: {len(sizes)}. Particles in the labelled subset:"]
    lines += [f"  front {front:<8}{size:>8}" for front, size in enumerate(sizes[:FRONTS_SHOWN])]
    if len(sizes) > FRONTS_SHOWN:
        lines.append(f"  {'other fronts':<14}{sum(sizes[FRONTS_SHOWN:]):>8}")
    lines += [f"  {'no front':<14}{unlabelled:>8}", "Test accuracy, against the subset's labels:"]
    lines += [
        f"  {MODEL_NAMES[key]:<14}{value:>8.2%}" for key, value in facts["test_accuracy"].items()
    ]
    lines.append(f"Exported SV-DKL agrees with GPyTorch on {facts['agreement_with_gpytorch']:.2%}.")
    return "\n".join(lines)


def _strength_summary(facts: dict[str, Any] | None) -> str:
    if not facts:
        return "No strength model: that takes whole gas, with some hundred particles in shocks."
    lines = ["Mach numbers of held-out gas, against the full measurement and by heating:"]
    lines.append(f"  {'':<28}{'covered':>8}{'error':>8}{'false':>8}")
    lines += [
        f"  {SOURCE_NAMES[name]:<28}" + "".join(f"{value:>8.3f}" for value in score.values())
        for name, score in facts["held_out"].items()
    ]
    lines.append(f"The strength model needs {', '.join(facts['needs'])}.")
    lines.append(f"It is better with {', '.join(facts['uses'])}.")
    if "entropy_rate" not in facts["needs"]:
        lines.append("Snapshots with RateOfChangeOfEntropy would teach it far better.")
    return "\n".join(lines)
