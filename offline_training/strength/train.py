"""From lessons to the strength model's arrays, and its scores on the gas that was held out."""

from typing import Any, NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from virgo_inline.models.classifiers import one_torch_thread
from virgo_inline.models.forward import Arrays, knn_coordinates
from virgo_inline.models.strength import (
    FINDER,
    HEATING,
    Estimates,
    NearestLessons,
    StrengthModel,
    features_of,
)
from virgo_inline.parallel.ranks import Ranks
from virgo_inline.shocks.audit import Score, shocked_mach
from virgo_inline.shocks.dimensionless import ALWAYS_NEEDED, FINDER_FIELDS
from virgo_inline.shocks.thresholds import MEASURING_ERROR

from ..settings import TrainSettings
from .encoding import make_encoding
from .lessons import has, split, without
from .network import fit_strength, freeze_strength
from .stronger import stronger

# The weight of each kind of host, by whether it lacks a finder and the pressure gradient.
HOSTS = {(False, False): 0.35, (False, True): 0.15, (True, False): 0.25, (True, True): 0.25}
LEAST_SPREAD = 0.02  # of a feature: one that hardly varies must not decide who is nearest
REFERENCES, NEIGHBOURS, KNN_STEPS = 2**15, 16, 2**10  # the last is per standard deviation


class Trained(NamedTuple):
    """The files' arrays by name, what the manifest records, and what the picture shows."""

    arrays: dict[str, Arrays]
    facts: dict[str, Any]
    test: np.ndarray
    given: dict[str, np.ndarray]  # the test's Mach numbers, by who gives them
    estimates: Estimates


def train_strength(lessons: np.ndarray, gamma: float, settings: TrainSettings) -> Trained:
    """One network serves hosts with and without each optional input."""
    random, (real, test) = np.random.default_rng(settings.seed), split(lessons)
    taught = np.concatenate([real, stronger(real, gamma, random)])
    inputs = np.vstack([without(taught["inputs"], finder=a, gradient=b) for a, b in HOSTS])
    weight = np.concatenate([share * taught["weight"] for share in HOSTS.values()])
    is_shocked = taught["mach"] > 0
    values = [
        np.log(np.where(is_shocked, taught[name], 1)) for name in ("mach", "sound_speed", "density")
    ]
    targets = np.tile(np.column_stack([is_shocked, *values]), (len(HOSTS), 1))

    with threadpool_limits(1), one_torch_thread():
        encoding = make_encoding(inputs, random)
        features, _ = features_of(encoding, inputs.T)
        torch.manual_seed(settings.seed)
        steps, device = settings.strength.steps, settings.device
        weights = freeze_strength(fit_strength(features.T, targets, weight, steps, device))
        references = _references(features, targets, weight, random)

    needs = (*ALWAYS_NEEDED, *["entropy_rate"] * has(lessons, HEATING))
    uses = ("pressure_gradient", *FINDER_FIELDS * has(lessons, FINDER))
    svdkl = StrengthModel(encoding, weights, needs)
    knn = StrengthModel(encoding, NearestLessons(references), needs)
    estimates, full = svdkl.estimate(test["inputs"].T), test["inputs"]
    given = {
        "svdkl": shocked_mach(estimates),
        "svdkl_needs_only": shocked_mach(
            svdkl.estimate(without(full, finder=True, gradient=True).T)
        ),
        "knn": shocked_mach(knn.estimate(full.T)),
    }
    if has(lessons, FINDER):
        given["finder"] = full[:, FINDER].clip(0)
    scores = {
        name: Score.of(mach, test["mach"], test["heating"], Ranks())._asdict()
        for name, mach in given.items()
    }
    facts = {"needs": needs, "uses": uses, "particles": len(real), "held_out": scores}
    arrays: dict[str, Arrays] = {
        "strength_inputs": encoding._asdict(),
        "strength_svdkl": weights._asdict(),
        "strength_knn": references,
    }
    return Trained(
        arrays, facts | {"error": scores["svdkl_needs_only"]["error"]}, test, given, estimates
    )


def _references(
    features: np.ndarray, targets: np.ndarray, weight: np.ndarray, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """The arrays of `NearestLessons`. Drawn by weight, so that each then counts the same."""
    chosen = random.choice(len(weight), min(REFERENCES, len(weight)), p=weight / weight.sum())
    references = {
        "weights": KNN_STEPS / features[:, chosen].std(1, keepdims=True).clip(LEAST_SPREAD)
    }
    is_shocked, log_mach, *others = targets[chosen].T
    return references | {
        "points": knn_coordinates(references, features[:, chosen]).astype(np.int32),
        "moments": np.column_stack([is_shocked, log_mach, log_mach**2, *others]).astype(np.float32),
        "neighbours": np.array(NEIGHBOURS),
        "least_variance": np.array(MEASURING_ERROR**2),
    }
