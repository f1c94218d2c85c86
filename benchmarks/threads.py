"""What threads gain, in seconds of wall time.

python benchmarks/threads.py DATA_FOLDER [--threads 2]
"""

import argparse
import os
import tempfile
import timeit
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1")

import inputs
import numpy as np

from virgo_inline import Labels, Members, ParallelSettings, Pipeline, Settings, open_snapshot
from virgo_inline.geometry.curve import curve_tree
from virgo_inline.geometry.friends import friends_of_friends
from virgo_inline.geometry.threads import using_threads
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.physics.frame import Frame
from virgo_inline.readers.snapshot import open_files
from virgo_inline.shocks.finder import find_shocks


def best_of(call, box, threads: int) -> float:
    options = {"box_size": box, "settings": Settings(parallel=ParallelSettings(threads))}
    with (
        tempfile.TemporaryDirectory() as run,
        Pipeline(run=run, **options) as pipeline,
        using_threads(threads),
    ):
        return min(timeit.repeat(lambda: call(pipeline), number=1, repeat=4))


def compare(name: str, call, box, threads: int) -> None:
    # In turns, so that a busy spell of the machine does not fall on one count alone.
    one, more = np.min([[best_of(call, box, each) for each in (1, threads)] for _ in range(5)], 0)
    print(f"{name:<36}{one:.3f} s on 1, {more:.3f} s on {threads}: {one / more:.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="with the layout of VIRGO_TEST_DATA")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    web, blasts = (
        open_snapshot(max(options.data.glob(f"{name}/snap_*")))
        for name in ("gas/web", "hydro/blasts")
    )
    gas, shocked, none = web.read(), blasts.read(), Labels.wanted()
    frame = Frame.of(Settings(), gas.units, web.time)
    with tempfile.TemporaryDirectory() as folder:
        paths = sorted(options.data.glob("halos/gadget4/snapshot_*"))
        dark = inputs.real_dark_matter(Path(folder, "dark"), paths)
        position = open_files(dark.paths[-1]).column(1, "position")
    members = Members(np.arange(len(position)), position=position)
    points, box = members.position.astype(float) % dark.box, np.full(3, dark.box)
    length = 0.2 * dark.box / np.cbrt(len(points))
    for name, sides, call in (
        ("detection, the web", web.box, lambda _: find_shocks(gas, frame, web.box, Ranks())),
        ("output_fronts, the web", web.box, lambda at: at.output_fronts(0, web.time, gas, none)),
        ("refresh, a host's blasts", blasts.box, lambda at: at.refresh(0, shocked, none)),
        (
            "friends-of-friends linking",
            box,
            lambda _: friends_of_friends(curve_tree(points, box), length),
        ),
        ("output_halos", box, lambda at: at.output_halos(0, 1, members)),
    ):
        compare(name, call, sides, options.threads)


if __name__ == "__main__":
    main()
