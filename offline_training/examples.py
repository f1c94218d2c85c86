"""From a labelled subset to what the classifiers train on."""

from dataclasses import dataclass

import numpy as np

from virgo_inline.geometry.neighbours import nearest
from virgo_inline.geometry.tree import build_tree
from virgo_inline.inputs.gas import Gas
from virgo_inline.models.forward import place

from .region import make_region
from .settings import TrainSettings
from .subset import Subset, raw_rows

COUNTEREXAMPLE_SHARE = 0.25  # made for each particle on a front
AGREEING_COSINE = 0.7  # a normal this close to a nearby front's is no counterexample


@dataclass(frozen=True)
class Split:
    """Raw `(n, 6)` rows and their classes: 0 for no front, k for front k - 1."""

    rows: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True)
class Examples:
    """The paper's 80/10/10 split.

    Only the training part gets counterexamples, and holds `(6, n)` features, all in the region.
    """

    region: dict[str, np.ndarray]
    class_count: int
    features: np.ndarray
    classes: np.ndarray
    validation: Split
    test: Split


def make_examples(subset: Subset, box: np.ndarray, settings: TrainSettings) -> Examples:
    """Split the subset, and see to it that "no front" has examples."""
    rows, classes = raw_rows(subset.gas), subset.front + 1
    tenth = np.arange(len(rows)) % 10
    train, validation, test = tenth < 8, tenth == 8, tenth == 9
    fronts = subset.gas.take(train & (classes > 0))
    region = make_region(fronts.position, settings.reach * fronts.smoothing_length, box)
    negatives = np.vstack([raw_rows(subset.rejected), _counterexamples(fronts, box, settings)])
    inside, features = place(np, region, np.vstack([rows[train], negatives]).T)
    return Examples(
        region,
        int(classes.max(initial=0)) + 1,
        features,
        np.concatenate([classes[train], np.zeros(len(negatives), np.int64)])[inside],
        Split(rows[validation], classes[validation]),
        Split(rows[test], classes[test]),
    )


def _counterexamples(fronts: Gas, box: np.ndarray, settings: TrainSettings) -> np.ndarray:
    """Made-up gas near the fronts, moving in a direction in which none of them moves there."""
    generator = np.random.default_rng(settings.seed)
    origins = fronts.take(slice(round(COUNTEREXAMPLE_SHARE * len(fronts))))
    offset, normal = generator.normal(size=(2, len(origins), 3))
    position = origins.position + offset * origins.smoothing_length[:, None] * settings.reach / 3
    position[:, box > 0] %= box[box > 0]
    normal /= np.linalg.norm(normal, axis=1, keepdims=True)
    neighbours, _ = nearest(build_tree(fronts.position, box), position, 8)
    cosine = np.einsum("ijk,ik->ij", fronts.normal[neighbours], normal)
    return np.hstack([position, normal])[cosine.max(1) < AGREEING_COSINE]
