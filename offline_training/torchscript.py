"""The exported modules, which need PyTorch alone. docs/training.md says how to call them."""

import io
import warnings
from collections.abc import Callable, Mapping
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import torch
from torch import Tensor, nn

from virgo_inline.models.classifiers import chunk_rows
from virgo_inline.models.forward import (
    Arrays,
    knn_coordinates,
    place,
    svdkl_probabilities,
)
from virgo_inline.models.strength import INPUTS
from virgo_inline.models.strength_pass import Encoding, Network, encode, regress

from .tensor_knn import BlockKnn


class Traced(nn.Module):
    """A function of arrays and one input, with the arrays as buffers that move with the module."""

    def __init__(self, function: Callable, arrays: Arrays) -> None:
        super().__init__()
        self.function = function
        for name, values in arrays.items():
            self.register_buffer(name, torch.tensor(values))

    def forward(self, values: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        return self.function(self._buffers, values)


class Exported(nn.Module):
    """Applies `predict` to the rows inside the region, a chunk at a time."""

    def __init__(self, region: Arrays, predict: nn.Module, classes: int, chunk: int) -> None:
        super().__init__()
        locate = Traced(lambda arrays, columns: place(torch, arrays, columns), region)
        self.place = torch.jit.trace(locate, torch.zeros(6, 2, dtype=torch.float64))
        self.predict, self.classes, self.chunk = predict, classes, chunk

    def forward(self, rows: Tensor) -> Tensor:
        if rows.dim() != 2 or rows.size(1) != 6:
            raise ValueError("expected rows of shape (n, 6): a position and a normal")
        result = torch.zeros(rows.size(0), self.classes, dtype=torch.float32, device=rows.device)
        result[:, 0] = 1
        for start in range(0, rows.size(0), self.chunk):
            part = rows[start : start + self.chunk].detach().t()
            columns = torch.stack(part.unbind()).double()
            inside, probabilities = self.in_region(columns)
            result.index_copy_(0, inside + start, probabilities.float().t().contiguous())
        return result

    @torch.jit.export
    def in_region(self, columns: Tensor) -> tuple[Tensor, Tensor]:
        """Which `(6, n)` float64 columns lie in the region, and their `(classes, n)` answers."""
        inside, features = self.place(columns)
        if inside.size(0) == 0:
            return inside, features.new_zeros(self.classes, 0)
        return inside, self.predict(features)


def script_models(arrays: Mapping[str, Arrays]) -> dict[str, bytes]:
    """The contents of `svdkl.pt` and `knn.pt`, and with its arrays of `strength.pt`."""
    region, svdkl, knn = (arrays[name] for name in ("region", "svdkl", "knn"))
    classes = len(svdkl["mixing"])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.*")  # deprecated, and still the format
        network = Traced(lambda arrays, values: svdkl_probabilities(torch, arrays, values), svdkl)
        traced = torch.jit.trace(network, torch.zeros(6, 2, dtype=torch.float64))
        scale = Traced(knn_coordinates, {"weights": knn["weights"]})
        coordinates = torch.jit.trace(scale, torch.zeros(6, 2, dtype=torch.float64))
        modules: dict[str, nn.Module] = {
            "svdkl.pt": Exported(region, traced, classes, chunk_rows(classes)),
            "knn.pt": Exported(
                region, BlockKnn(knn, coordinates, classes), classes, 64 * chunk_rows(classes)
            ),
        }
        if "strength_svdkl" in arrays:
            strength = Traced(_strength, {**arrays["strength_inputs"], **arrays["strength_svdkl"]})
            modules["strength.pt"] = torch.jit.trace(strength, torch.zeros(2, len(INPUTS)))
        return {name: _saved(module) for name, module in modules.items()}


def _strength(arrays: Arrays, rows: Tensor) -> Tensor:
    """From `(n, 7)` INPUTS to the `(n, 6)` columns of `Estimates`."""
    encoding = Encoding(*(arrays[name] for name in Encoding._fields))
    network = Network(*(arrays[name] for name in Network._fields))
    features, is_learnt = encode(encoding, rows.float().t())
    return torch.cat([regress(network, features), is_learnt.float()[None]]).t()


def _saved(module: nn.Module) -> bytes:
    """The archive without its debugging records, which hold paths of the machine that made it."""
    whole, lean = io.BytesIO(), io.BytesIO()
    torch.jit.save(torch.jit.script(module.eval()), whole)
    with ZipFile(whole) as source, ZipFile(lean, "w") as target:
        for entry in source.infolist():
            if not entry.filename.endswith(".debug_pkl"):
                target.writestr(ZipInfo(entry.filename), source.read(entry), ZIP_DEFLATED, 1)
    return lean.getvalue()
