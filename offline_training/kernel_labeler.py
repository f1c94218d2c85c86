"""Steps 1 to 3 of the paper: cut, denoise, and group a subset in kernel space."""

import numpy as np

from virgo_inline.errors import VirgoError
from virgo_inline.geometry.friends import friends_of_friends
from virgo_inline.geometry.groups import number_by_size
from virgo_inline.geometry.neighbours import nearest
from virgo_inline.geometry.tree import build_tree
from virgo_inline.inputs.gas import Gas
from virgo_inline.inputs.labels import NO_FRONT
from virgo_inline.parallel.ranks import Ranks

from .denoise import find_clusters
from .kernel_space import composite, kernel_pca, standardise
from .progress import progress
from .region import periodic_cut, unwrap
from .settings import KernelSettings, TrainSettings
from .subset import Subset, draw, raw_rows

OVERSAMPLING = 5  # drawn per particle of the subset, since denoising drops most


def label_by_kernel(gas: Gas, box: np.ndarray, settings: TrainSettings, ranks: Ranks) -> Subset:
    """Label a subset of all ranks' detections. Collective; the subset is empty but on rank 0."""
    kernel = settings.kernel
    gas = gas.take(gas.mach <= kernel.max_mach)
    total = ranks.total(len(gas))
    if not total:
        raise VirgoError(f"has no shocked gas up to Mach {kernel.max_mach:g} to train on")
    wanted = OVERSAMPLING * settings.subset * min(kernel.clusters, 4)
    sample, _ = draw(gas, wanted / total, settings.seed, ranks)
    if ranks.rank:
        return Subset(sample, np.empty(0, np.int64), sample)

    rows = raw_rows(sample)
    rows[:, :3] = unwrap(rows[:, :3], periodic_cut(rows[:, :3], box), box)
    with progress("denoising", 1) as bar:
        clusters = find_clusters(rows[:, :3], kernel, settings.seed)
        bar.update()
    front, kept = np.full(len(rows), NO_FRONT), np.zeros(len(rows), bool)
    labelled = kept.copy()
    with progress("labelling", len(clusters)) as bar:
        for members in clusters:
            chosen = members[: settings.subset]
            groups = _group(rows[chosen], kernel)
            front[chosen] = np.where(groups < 0, NO_FRONT, groups + front.max() + 1)
            kept[members], labelled[chosen] = True, True
            bar.update()
    # The web is thinned like the clusters, so that k-NN sees true proportions at their border.
    rejected = np.flatnonzero(~kept)[: (~kept).sum() * labelled.sum() // kept.sum()]
    return Subset(sample.take(labelled), number_by_size(front[labelled]), sample.take(rejected))


def _group(rows: np.ndarray, settings: KernelSettings) -> np.ndarray:
    """Step 3 for one cluster: friends-of-friends in the principal components of k_V."""
    if len(rows) <= 2 * settings.neighbours:
        return np.full(len(rows), NO_FRONT)
    kernel = composite(settings.matern_length, settings.normal_weight)
    points = kernel_pca(standardise(rows), kernel, settings.landmarks, settings.dimensions)
    tree = build_tree(points)
    neighbours = nearest(tree, points, settings.neighbours + 1)[0][:, 1:]
    spacing = np.mean([np.linalg.norm(points[each] - points, axis=1) for each in neighbours.T])
    groups = friends_of_friends(tree, settings.linking_factor * float(spacing))
    smallest = max(round(settings.smallest_class * len(rows)), 2 * settings.neighbours)
    return number_by_size(groups, smallest)
