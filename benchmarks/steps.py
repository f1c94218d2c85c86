"""What the strength model costs on one core: alone, and in `classify` through Python and C.

    python benchmarks/steps.py SNAPSHOT MODEL

The snapshot is of the run that the model was trained on, in a cube or in open space. A step's
particles are a random sample of its gas; in Python, they also bring the model's optional fields.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
from timing import best_seconds

from virgo_inline import Labels, Pipeline, Settings, open_snapshot
from virgo_inline.models.folder import load_model
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.physics.frame import Frame
from virgo_inline.settings import FrontSettings
from virgo_inline.shocks.dimensionless import find_candidates

COUNTS = (100, 10_000, 200_000)
LATER = 1.002  # the step's time, over the refresh's
FLOATS = ["smoothing_length", "velocity", "density", "internal_energy", "mass"]
FLOATS += ["velocity_divergence", "velocity_curl", "entropy_rate"]


def in_c(gas, time, box, model, counts):
    """Seconds for a refresh; and per call for each count, without and with the fronts' IDs."""
    layout = [("id", "u8"), ("position", "f8", 3), ("floats", "f4", 14)]
    rows = np.zeros(len(gas), layout)
    rows["id"], rows["position"] = gas.id, gas.position
    rows["floats"][:, :10] = np.column_stack(
        [gas.columns.get(name, 0 * gas.mass) for name in FLOATS]
    )
    units = "".join(f"{name} = {str(value).lower()}\n" for name, value in gas.units.known.items())
    flags = shlex.split(subprocess.check_output(["virgo-inline", "config"], text=True))
    with tempfile.TemporaryDirectory() as name:
        host, raw, settings = (Path(name, each) for each in ("steps", "gas.raw", "units.toml"))
        rows.tofile(raw)
        settings.write_text(f"[units]\n{units}")
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["mpicc", "-O2", source, "-o", host, *flags], check=True)
        numbers = time, LATER * time, box[0], *counts
        printed = subprocess.check_output([host, raw, model, settings, *map(str, numbers)])
    refresh, *steps = map(float, printed.split())
    return refresh, np.reshape(steps, (-1, 2))


def in_python(pipeline, gas, time, count):
    parts = [gas.take(slice(at, at + count)) for at in range(0, len(gas) - count + 1, count)][:500]
    floats = {name: np.zeros(count, "f4") for name in ("mach", "proton_efficiency")}
    return [
        best_seconds(lambda out=out: [pipeline.classify(time, each, out) for each in parts])
        / len(parts)
        for out in (Labels.wanted(**floats), Labels.wanted(**floats, shock_id=np.zeros(count, int)))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshot")
    parser.add_argument("model")
    options = parser.parse_args()
    snapshot = open_snapshot(options.snapshot)
    counts = [each for each in COUNTS if each <= snapshot.count()]
    with Pipeline(model=options.model, box_size=snapshot.box) as pipeline:
        gas = pipeline.with_gradients(snapshot.time, snapshot.read())
        gas = gas.take(np.random.default_rng(0).permutation(len(gas)))
        pipeline.refresh(snapshot.time, gas)
        python = [in_python(pipeline, gas, LATER * snapshot.time, each) for each in counts]

    frame = Frame.of(Settings(), gas.units, snapshot.time)
    inputs = find_candidates(gas, frame, True).inputs
    print(f"{inputs.shape[1] / len(gas):.0%} of the gas is heated enough to reach the model")
    for name in ("svdkl", "knn"):
        model = load_model(options.model, FrontSettings(classifier=name), Ranks()).strength
        seconds = best_seconds(lambda model=model: model.estimate(inputs))
        print(f"{name} alone: {inputs.shape[1] / seconds / 1e6:.1f} million of those a second")
    hooks = in_c(gas, snapshot.time, snapshot.box, options.model, counts)[1]
    for name, figures in (("Python", python), ("C", hooks)):
        for count, pair in zip(counts, figures, strict=True):
            plain, named = (
                f"{each * 1e6:.0f} µs, {count / each / 1e6:.1f} million/s" for each in pair
            )
            print(f"{name:<7}{count:>7} particles: {plain}; with IDs {named}")


if __name__ == "__main__":
    main()
