"""The k-NN search of `knn.pt`."""

import numpy as np
import torch
from torch import Tensor, nn

from virgo_inline.geometry.tree import LEAF, build_tree
from virgo_inline.models.forward import Arrays

GROUP = 64  # queries that are measured against the same leaves
FAR = 2.0**60  # the squared distance of a leaf's unused slots


class BlockKnn(nn.Module):
    """Exact k-NN in tensor operations, over the leaves of the runtime's tree.

    Most queries lie deep within one class, as their own leaf shows. The others go in groups, and
    each group measures only the leaves that can hold a neighbour. Distances are whole numbers;
    adding a fraction that grows with a reference's row breaks ties as the tree search does.
    """

    references: Tensor  # (leaves, 7, LEAF), whose product with a query and a 1 orders the distances
    classes: Tensor
    clearance: Tensor
    low: Tensor
    high: Tensor
    onward: Tensor
    axis: Tensor
    cut: Tensor
    leaf: Tensor

    def __init__(self, references: Arrays, coordinates: nn.Module, class_count: int) -> None:
        super().__init__()
        self.coordinates = coordinates
        self.neighbours, self.class_count = int(references["neighbours"]), class_count
        self.group, self.slots = GROUP, LEAF
        tree = build_tree(references["points"])
        points, self.depth = tree.leaves.transpose(0, 2, 1), (len(tree.leaves) - 1).bit_length()
        rows = np.resize(tree.rows, points.shape[:2])
        offsets = (points**2).sum(2) + rows / 2.0 ** len(tree.rows).bit_length()
        (start, _, right, axis), node = tree.nodes.T, np.arange(len(tree.nodes))
        buffers = {
            "references": np.hstack(
                [-2 * np.nan_to_num(tree.leaves), np.nan_to_num(offsets, nan=FAR)[:, None]]
            ),
            "classes": references["classes"][rows].astype(np.int64),
            "clearance": 0.999 * references["clearance"][rows],
            "low": np.nanmin(points, 1),
            "high": np.nanmax(points, 1),
            "onward": np.where(right, [node + 1, right], node).T.ravel(),  # a leaf leads to itself
            "axis": axis,
            "cut": tree.bounds[right, 0, axis],
            "leaf": start // LEAF,
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(np.ascontiguousarray(values)))

    def forward(self, features: Tensor) -> Tensor:
        queries = self.coordinates(features)
        queries = torch.cat([queries, torch.ones_like(queries[:, :1])], 1)
        home, order = self._leaves_of(queries).sort()
        queries = queries[order]
        votes = queries.new_zeros(queries.size(0), self.class_count, dtype=torch.float32)
        tests = [
            self._pure_class(queries[start : start + 1024], home[start : start + 1024])
            for start in range(0, queries.size(0), 1024)
        ]
        pure = torch.cat(tests)
        sure, unsure = (pure >= 0).nonzero()[:, 0], (pure < 0).nonzero()[:, 0]
        votes[order[sure], pure[sure]] = float(self.neighbours)
        for start in range(0, unsure.size(0), self.group):
            group = unsure[start : start + self.group]
            classes = self._neighbours_classes(queries[group], home[group])
            votes.index_put_((order[group][:, None], classes), votes.new_ones(1), accumulate=True)
        return votes.div_(self.neighbours).t()

    def _leaves_of(self, queries: Tensor) -> Tensor:
        node = torch.zeros_like(queries[:, 0], dtype=torch.long)
        for _ in range(self.depth):
            along = queries.gather(1, self.axis.index_select(0, node)[:, None])[:, 0]
            node = self.onward.index_select(0, 2 * node + (along >= self.cut.index_select(0, node)))
        return self.leaf[node]

    def _pure_class(self, queries: Tensor, home: Tensor) -> Tensor:
        """That of a point in the leaf whose clearance holds enough around the query, or -1."""
        shifted = torch.bmm(queries[:, None], self.references.index_select(0, home))[:, 0]
        distance = (shifted + queries[:, :6].square().sum(1, True)).sqrt()
        room, slot = (self.clearance.index_select(0, home) - distance - 1).max(1)
        is_sure = (distance < room[:, None]).sum(1) >= self.neighbours
        return torch.where(is_sure, self.classes[home, slot], -1)

    def _neighbours_classes(self, queries: Tensor, home: Tensor) -> Tensor:
        points = queries[:, :6]
        gaps = torch.maximum(self.low - points.amax(0), points.amin(0) - self.high).clamp(min=0)
        gaps = gaps.square().sum(1)
        # Three more leaves than the home ones are sure to hold enough references.
        first = torch.unique(torch.cat([home, gaps.topk(min(3, len(gaps)), largest=False)[1]]))
        limit = self._nearest(queries, first)[0].amax(1) + points.square().sum(1)
        return self._nearest(queries, (gaps <= limit.max()).nonzero()[:, 0])[1]

    def _nearest(self, queries: Tensor, leaves: Tensor) -> tuple[Tensor, Tensor]:
        """The nearest few points lie in the few leaves whose own nearest points are nearest."""
        shifted = queries @ self.references[leaves].transpose(0, 1).flatten(1)
        shifted = shifted.view(len(queries), len(leaves), -1)
        best = shifted.amin(2).topk(min(self.neighbours, len(leaves)), 1, False, False)[1]
        each = torch.arange(len(queries), device=best.device)
        shifted = shifted.flatten(0, 1).index_select(
            0, (best + len(leaves) * each[:, None]).flatten()
        )
        shifted, slots = shifted.view(len(queries), -1).topk(self.neighbours, 1, False, False)
        return shifted, self.classes[
            leaves[best].gather(1, slots // self.slots), slots % self.slots
        ]
