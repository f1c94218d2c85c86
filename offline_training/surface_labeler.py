"""Label all detections by surface linking, as the runtime does, and draw a subset of them."""

import numpy as np

from virgo_inline.fronts.finder import FrontFinder
from virgo_inline.fronts.stage import compile_kernels
from virgo_inline.fronts.state import FrontState
from virgo_inline.inputs.gas import Detections
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.physics.frame import Frame
from virgo_inline.settings import LinkingSettings

from .progress import progress
from .settings import TrainSettings
from .subset import Subset, draw

FEWEST_PER_FRONT = 100  # so that a box of many fronts gets a larger subset
LARGEST_SUBSET = 200_000


def label_by_surface(
    gas: Detections,
    frame: Frame,
    box: np.ndarray,
    settings: TrainSettings,
    linking: LinkingSettings,
    ranks: Ranks,
) -> Subset:
    """Collective; the subset is empty but on rank 0."""
    with progress("linking", 1) as bar:
        compile_kernels(ranks)
        labels, state, *_ = FrontFinder(box, linking, ranks).find(gas, frame, FrontState())
        bar.update()
    classes = labels.shock_id + 1
    sizes = ranks.reduce(np.bincount(classes, minlength=state.next_id + 1))
    wanted = max(settings.subset, min(FEWEST_PER_FRONT * state.next_id, LARGEST_SUBSET))
    # By the square root of its size, so that a small front is not lost among large ones.
    shares = np.sqrt(sizes) / np.sqrt(sizes).sum()
    chance = wanted * shares / np.maximum(sizes, 1)
    sample, (front,) = draw(gas, chance[classes], settings.seed, ranks, labels.shock_id)
    return Subset(sample, front, sample.take(slice(0)))
