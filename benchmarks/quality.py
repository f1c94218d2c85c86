"""Score linking and tracking on synthetic series of eight outputs.

    python benchmarks/quality.py --scenes merger crossing --variants plain noisy --seeds 11 20

With --between, only even outputs are refreshed. The odd ones go through `classify`, and are
scored on the fronts that two refreshes or more have seen.
"""

import argparse
from collections import Counter

import numpy as np
import scenes
from scoring import SeriesScore

from virgo_inline import Gas, Pipeline

VARIANTS = {
    "plain": {},
    "thick": {"thickness": 0.8, "sampling": 3},
    "noisy": {"jitter": 0.25, "clutter": 2},
    "coarse": {"scale": 0.3},
    "fine": {"scale": 3},
    "finest": {"scale": 10},
}


def scene(kind: str, seed: int, output: int, **options: float) -> tuple[Gas, np.ndarray, float]:
    """The gas, its true labels and the box size."""
    *fields, truth, box = scenes.snapshot(kind, seed, output, **options)
    return Gas(np.arange(len(truth)), *fields), truth, box


def score(kind: str, seed: int, variant: str, outputs: int, between: bool) -> SeriesScore:
    result, pipeline, seen = SeriesScore(), None, Counter[int]()
    for output in range(outputs):
        gas, truth, box = scene(kind, seed, output, **VARIANTS[variant])
        pipeline = pipeline or Pipeline(box_size=box)
        if not between:
            labels = pipeline.refresh(output, gas)
            result.add(truth, labels.shock_id)
            result.injecting.append(np.mean(labels.proton_efficiency[truth == -1] > 0))
        elif output % 2 == 0:
            pipeline.refresh(output, gas)
            seen.update(np.unique(truth).tolist())
        elif output > 1:
            known = np.isin(truth, [front for front in seen if seen[front] > 1])
            result.add(np.where(known, truth, -2), pipeline.classify(output, gas).shock_id)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", nargs="+", choices=scenes.KINDS, default=["merger"])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=["plain"])
    parser.add_argument("--seeds", nargs=2, type=int, default=[11, 20], metavar=("FIRST", "LAST"))
    parser.add_argument("--outputs", type=int, default=8)
    parser.add_argument("--between", action="store_true")
    options = parser.parse_args()
    seeds = range(options.seeds[0], options.seeds[1] + 1)
    for variant in options.variants:
        for kind in options.scenes:
            scores = [
                score(kind, each, variant, options.outputs, options.between) for each in seeds
            ]
            means = [np.mean(each.qualities) for each in scores]
            injecting = [share for each in scores for share in each.injecting]
            print(
                f"{kind:<9}{variant:<7} mean {np.mean(means):.3f}",
                f"switches {sum(each.switches for each in scores)}",
                f"clutter that injects {max(injecting, default=0):.2%}",
                "by seed:",
                *(f"{mean:.2f}" for mean in means),
                flush=True,
            )


if __name__ == "__main__":
    main()
