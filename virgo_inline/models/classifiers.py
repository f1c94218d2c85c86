"""The classifiers of a model folder, behind one call."""

import io
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from ..geometry.tree import build_tree
from ..geometry.voting import vote
from ..inputs.labels import FrontIds
from .forward import Arrays, knn_coordinates, place, svdkl_probabilities

CHUNK_ROWS = 16384  # what fits a core's cache
CHUNK_VALUES = 2**20  # bounds the probabilities held at once: a box has thousands of fronts


def chunk_rows(classes: int) -> int:
    """How many particles are predicted at a time."""
    return max(min(CHUNK_ROWS, CHUNK_VALUES // classes), 1)


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """PyTorch shares the host's OpenMP runtime, so the thread count is put back afterwards."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Classifier(ABC):
    """Gives each particle a front, whatever other particles it comes with."""

    name: str
    chunk: int

    def predict(self, position: np.ndarray, normal: np.ndarray) -> FrontIds:
        """Label `(n, 3)` positions and normals."""
        labels = FrontIds.none(len(position))
        with self._scope(), np.errstate(all="ignore"):
            for start in range(0, len(position), self.chunk):
                part = slice(start, start + self.chunk)
                # Through float32, which is what the exported modules are given elsewhere.
                columns = np.empty((6, len(position[part])), np.float32)
                columns[:3], columns[3:] = position[part].T, normal[part].T
                where, classes, probability = self._most_likely(columns.astype(np.float64))
                labels.shock_id[part][where] = classes - 1
                labels.confidence[part][where] = probability * (classes > 0)
        return labels

    def _scope(self) -> AbstractContextManager[object]:
        return nullcontext()

    @abstractmethod
    def _most_likely(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns in the region, with their likeliest class and its probability."""


class TorchScriptSvdkl(Classifier):
    """SV-DKL from `svdkl.pt`."""

    name = "svdkl"

    def __init__(self, archive: bytes, classes: int) -> None:
        import torch

        self._torch = torch
        self.chunk = chunk_rows(classes)
        with self._scope(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*torch.jit.*")  # deprecated, and still the format
            self._module = torch.jit.load(io.BytesIO(archive), "cpu")

    @contextmanager
    def _scope(self) -> Iterator[None]:
        torch = self._torch
        with one_torch_thread(), torch.inference_mode(), torch.jit.optimized_execution(False):
            yield

    def _most_likely(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        inside, probabilities = self._module.in_region(self._torch.from_numpy(columns))
        return inside.numpy(), *_largest(probabilities.numpy())


class ArraySvdkl(Classifier):
    """SV-DKL from the plain arrays, without PyTorch."""

    name = "svdkl"

    def __init__(self, region: Arrays, weights: Arrays) -> None:
        from threadpoolctl import ThreadpoolController

        self._region, self._weights = region, weights
        self._threads = ThreadpoolController()
        self.chunk = chunk_rows(len(weights["mixing"]))

    def _scope(self) -> AbstractContextManager[object]:
        return self._threads.limit(limits=1, user_api="blas")

    def _most_likely(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        inside, features = place(np, self._region, columns)
        probabilities = svdkl_probabilities(np, self._weights, features)
        return inside, *_largest(probabilities)


class TreeKnn(Classifier):
    """k-NN on a tree search, without PyTorch."""

    name = "knn"
    chunk = CHUNK_ROWS

    def __init__(self, region: Arrays, references: Arrays) -> None:
        self._region, self._references = region, references
        self._tree = build_tree(references["points"])

    def _most_likely(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        inside, features = place(np, self._region, columns)
        references, count = self._references, int(self._references["neighbours"])
        queries = knn_coordinates(references, features)
        classes, votes = vote(
            self._tree, references["classes"], references["clearance"], queries, count
        )
        return inside, classes, votes / count


def warm_up() -> None:
    """Use k-NN's kernels once."""
    points = np.zeros((1, 6))
    vote(build_tree(points), np.zeros(1, np.int32), np.zeros(1), points, 1)


def _largest(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    highest = probabilities.max(0)
    # The first class that has it. This is several times as fast as `argmax` over few classes.
    places = np.arange(len(probabilities), 0, -1, dtype=np.int32)[:, None]
    return len(probabilities) - ((probabilities == highest) * places).max(0), highest
