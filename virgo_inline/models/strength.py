"""The strength model: from a particle's dimensionless fields to its shock, by SV-DKL or k-NN."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..geometry.compiled import plain
from ..geometry.neighbours import nearest
from ..geometry.tree import build_tree
from .forward import Arrays, knn_coordinates
from .strength_pass import Encoding, Network, apply

# h is the smoothing length, and c the particle's sound speed.
INPUTS = (
    "compression",  # -h div v / c
    "curl",  # h |curl v| / c
    "heating",  # the viscous heating per mass, times h / c³
    "pressure_gradient",  # h |grad P| / P
    "finder_mach",  # these three are a host finder's, and 0 where it finds no shock
    "finder_density",  # the density over the upstream one
    "finder_sound_speed",  # c over the upstream one
)
COMPRESSION, CURL, HEATING, GRADIENT, FINDER = range(5)
ABSENT = -1.0  # in place of any input from the heating on
FEWEST_VOTES = 1e-9  # keeps means finite where no neighbour is shocked


class Estimates(NamedTuple):
    """A row for each particle. The sound speed and density are upstream, over its own."""

    probability: np.ndarray
    mach: np.ndarray
    error: np.ndarray  # the standard deviation of ln(Mach)
    sound_speed: np.ndarray
    density: np.ndarray
    is_learnt: np.ndarray


class NearestLessons:
    """k-NN: means over the nearest training particles, and their scatter."""

    def __init__(self, references: Arrays) -> None:
        self._references, self._tree = references, build_tree(references["points"])

    def regress(self, features: np.ndarray) -> np.ndarray:
        """As `strength_pass.regress` does."""
        references, count = self._references, int(self._references["neighbours"])
        rows, _ = nearest(self._tree, knn_coordinates(references, features), count)
        shocked, *sums = references["moments"][rows].sum(1, np.float64).T
        log_mach, squared, sound_speed, density = sums / (shocked + FEWEST_VOTES)
        error = np.sqrt((squared - log_mach**2).clip(0) + references["least_variance"])
        return np.array([shocked / count, np.exp(log_mach), error, *np.exp([sound_speed, density])])


@dataclass(frozen=True)
class StrengthModel:
    """Gives each particle its estimates, whatever other particles it comes with.

    Attributes
    ----------
    needs : the fields of the gas that it must have
    error : the mean of |ln(given / measured Mach)| on held-out gas, with those fields alone
    """

    encoding: Encoding
    regression: Network | NearestLessons
    needs: tuple[str, ...]
    error: float = 0.0

    @property
    def with_rate(self) -> bool:
        """Whether it has learnt from the host's heating rate."""
        return "entropy_rate" in self.needs

    def estimate(self, inputs: np.ndarray) -> Estimates:
        """From `(7, n)` finite INPUTS."""
        inputs = plain(inputs, np.float32)
        if isinstance(self.regression, Network):
            values = np.empty((6, inputs.shape[1]), np.float32)
            apply(self.encoding, self.regression, inputs, values)
            is_learnt = values[5] > 0
        else:
            features, is_learnt = features_of(self.encoding, inputs)
            values = self.regression.regress(features).astype(np.float32)
        if not self.with_rate:  # only the heat tells a shock that a finder has missed from infall
            is_learnt &= inputs[FINDER] != 0
        return Estimates(values[0], values[1], values[2], values[3], values[4], is_learnt)


def features_of(encoding: Encoding, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What `strength_pass.encode` gives, for any number of particles."""
    values = np.empty((len(encoding.floors) + 1, inputs.shape[1]), np.float32)
    apply(encoding, None, plain(inputs, np.float32), values)
    return values[:-1], values[-1] > 0


def warm_up() -> None:
    """Use SV-DKL's kernel once."""
    layer, inputs = np.ones((6, 7), np.float32), np.ones((6, 1), np.float32)
    model = StrengthModel(Encoding(layer, inputs, layer, layer), Network(*[layer] * 5), ())
    model.estimate(inputs)
