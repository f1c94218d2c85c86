"""How the inputs become features, and how far those count as learnt."""

import numpy as np
from sklearn.cluster import KMeans

from virgo_inline.models.strength import (
    ABSENT,
    COMPRESSION,
    CURL,
    FINDER,
    GRADIENT,
    HEATING,
    INPUTS,
    features_of,
)
from virgo_inline.models.strength_pass import Encoding

# Spheres of one radius cover what was learnt. It is small for tidy gas such as a shock tube's, and
# wide for the varied gas of a merger, beyond which the network also extrapolates better.
SPHERES, SAMPLE = 32, 20_000
RAREST = 1e-4  # the share of the lessons that they leave out

# Each feature's input, sign, and the size below which that input is noise.
SIZES = [
    (COMPRESSION, 1, 0.02),
    (COMPRESSION, -1, 0.02),
    (CURL, 1, 0.05),
    (HEATING, 1, 0.001),
    (GRADIENT, 1, 0.05),
    (FINDER, 1, 0.5),
    (FINDER + 1, 1, 0.3),
    (FINDER + 2, 1, 0.3),
]
SIZES += [(GRADIENT, -1, 0), (FINDER, -1, 0)]  # these are 1 where that input is ABSENT


def make_encoding(inputs: np.ndarray, random: np.random.Generator) -> Encoding:
    """For a model that learns `(n, 7)` inputs. It passes over any that none of them has."""
    source, sign, floors = np.array(SIZES, np.float32).T[:, :, None]
    is_seen = (inputs != ABSENT).any(0)[source.astype(int)]
    signs = sign * (source == np.arange(-1, len(INPUTS))) * is_seen
    floors, origin = floors.copy(), np.zeros((1, len(SIZES)), np.float32)
    features = features_of(Encoding(signs, floors, origin, origin), inputs.T)[0].T
    sample = features[random.integers(len(features), size=SAMPLE)]
    means = KMeans(SPHERES, n_init=1, random_state=random.integers(2**32)).fit(sample)
    radius = np.quantile(means.transform(features).min(1), 1 - RAREST)
    return Encoding(signs, floors, means.cluster_centers_, np.full((1, 1), radius, np.float32))
