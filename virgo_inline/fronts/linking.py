"""From patches to surfaces, over all ranks.

Patches first gather in pieces that are surely of one front, wherever they lie. Only the far smaller
graph of those pieces goes to one rank to be grown, so no rank ever holds a whole front.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.groups import connect
from ..parallel.components import components
from ..parallel.neighbourhood import Neighbourhood
from ..parallel.ranks import Ranks
from ..parallel.route import Numbering
from ..settings import LinkingSettings
from ..tables import combined, on_grid, record_table
from .growth import HIGHEST, LOWEST, PIECE, SEAM, grow
from .pairs import pick, relate
from .shape import fit_shapes
from .thresholds import (
    ACCRETION_GAP,
    HSML_SAMPLE,
    LARGEST_HSML,
    LINK_NEIGHBOURS,
    LINK_RADIUS,
    STEEPEST_STEP,
    TIGHT_ANGLE,
    TIGHT_FACTOR,
)


class Edges(NamedTuple):
    """`(patches, neighbours)` arrays. Only pairs that are links can join two groups."""

    in_layer: np.ndarray
    is_link: np.ndarray
    is_tight: np.ndarray  # it bends little more than is usual near it
    is_web: np.ndarray  # it joins two patches of accretion shocks
    angle: np.ndarray
    height: np.ndarray  # in smoothing lengths


class PatchGraph:
    """Each patch's nearest ones. Making it fills in the patches' shapes. All is collective."""

    def __init__(self, patches: np.ndarray, box: np.ndarray, ranks: Ranks) -> None:
        self._patches = patches
        position, radius = patches["position"], LINK_RADIUS * patches["smoothing_length"]
        near = Neighbourhood(
            ranks, box, position, patches["key"], position, radius, LINK_NEIGHBOURS
        )
        self._near, self.numbering = near, Numbering(ranks, len(patches))
        self._numbers = self._theirs(self.numbering.own, -1)
        # One stray smoothing length must not make a column that holds the whole front.
        hsmls = self._theirs(patches["smoothing_length"], np.inf)[:, :HSML_SAMPLE]
        patches["smoothing_length"] = np.minimum(
            patches["smoothing_length"], LARGEST_HSML * np.median(hsmls, axis=1)
        )
        patches["normal"], patches["curvature"] = fit_shapes(
            patches, near.extend(patches), near.rows, box
        )
        self._pairs = relate(patches, near.extend(patches), near.rows, box)
        self._scale = np.minimum(
            patches["smoothing_length"][:, None], self._theirs(patches["smoothing_length"])
        )
        weight = self._theirs(patches["count"], 0) * self._pairs.same_layer(self._scale)
        total = np.maximum(weight.sum(1), 1)
        # Each has its share of the disc that it and its neighbours cover, however thick they lie.
        # A uniform disc of radius r has a mean squared radius of half r squared.
        disc = 2 * np.pi * np.nansum(weight * self._pairs.across**2, axis=1) / total
        cover = disc / patches["smoothing_length"] ** 2 * patches["count"] / total
        patches["cover"] = np.where(np.isnan(patches["cover"]), cover, patches["cover"])
        patches["roughness"] = (weight * self._theirs(patches["roughness"], 0)).sum(1) / total
        self.companions = total  # the particles of each patch and of those in its layer

    def link(self, settings: LinkingSettings) -> None:
        """Fill in `group` and `first_key`, from the patches' kinds and ancestors."""
        patches, edges = self._patches, self._edges()
        piece, home = self._components(edges.is_web | self._uphill(edges), edges.is_link)
        pieces, place = self._pieces(piece, home)
        seams = self._seams(edges, piece, home)
        to_pieces, to_seams = (self.numbering.route(each["home"]) for each in (pieces, seams))
        groups = grow(to_pieces.send(pieces), to_seams.send(seams), settings)
        patches["group"], patches["first_key"] = (to_pieces.reply(each)[place] for each in groups)

    def _theirs(self, values: np.ndarray, missing: float = np.nan) -> np.ndarray:
        return pick(self._near.extend(values), self._near.rows, missing)

    def _edges(self) -> Edges:
        patches, pairs, scale = self._patches, self._pairs, self._scale
        kind, ratio = (
            patches["is_accretion"],
            self._theirs(patches["mach"]) / patches["mach"][:, None],
        )
        alike = (self._theirs(kind, False) == kind[:, None]) & (self._numbers >= 0)
        alike &= self._numbers != self.numbering.own[:, None]
        reach = (
            ACCRETION_GAP
            * (patches["smoothing_length"][:, None] + self._theirs(patches["smoothing_length"]))
            / 2
        )
        is_web = alike & kind[:, None] & (np.hypot(pairs.height, pairs.across) < reach)
        alike &= ~kind[:, None] & (np.maximum(ratio, 1 / ratio) < STEEPEST_STEP)
        is_link = alike & pairs.linked(scale)
        # Other links wait for the test of whole seams, where a few among many creases count little.
        usual = np.where(is_link, pairs.angle, 0).sum(1) / np.maximum(is_link.sum(1), 1)
        usual = np.minimum(usual, np.where(is_link, self._theirs(usual), np.inf).min(1))
        limit = TIGHT_FACTOR * np.minimum(usual[:, None], self._theirs(usual))
        # A front may crease, as it does when it runs into thin gas, and still be one.
        in_layer, ancestor = alike & pairs.same_layer(scale), patches["ancestor"]
        were_one = (ancestor[:, None] >= 0) & (self._theirs(ancestor, -1) == ancestor[:, None])
        return Edges(
            in_layer=in_layer,
            is_link=is_link | is_web | (in_layer & were_one),
            is_tight=is_link & (pairs.angle < np.maximum(limit, TIGHT_ANGLE)),
            is_web=is_web,
            angle=pairs.angle,
            height=pairs.height / scale,
        )

    def _uphill(self, edges: Edges) -> np.ndarray:
        """Each patch's tight link to a stronger one. It crosses no valley or earlier border."""
        strength, key, ancestor = (
            self._patches[name][:, None] for name in ("strength", "key", "ancestor")
        )
        theirs = self._theirs(strength[:, 0])
        is_higher = (theirs > strength) | (
            (theirs == strength) & (self._theirs(key[:, 0], 0) > key)
        )
        allowed = edges.is_tight & is_higher
        allowed &= (ancestor < 0) | (self._theirs(ancestor[:, 0], -1) == ancestor)
        best = np.where(allowed, theirs, -1).argmax(1)
        return allowed & (np.arange(LINK_NEIGHBOURS) == best[:, None])

    def _components(self, *graphs: np.ndarray) -> np.ndarray:
        """For each graph's edges. The graphs are interleaved as one, which saves rounds of talk."""
        count, (own, graph, place) = len(graphs), np.nonzero(np.stack(graphs, 1))
        other, node = self._near.rows[own, place], count * own + graph
        is_here = other < len(self._patches)
        part = connect(count * len(self._patches), node[is_here], (count * other + graph)[is_here])
        distant = count * self._numbers[own[~is_here], place[~is_here]] + graph[~is_here]
        lowest = components(self.numbering.repeated(count), part, node[~is_here], distant)
        return (lowest // count).reshape(-1, count).T

    def _pieces(self, piece: np.ndarray, home: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """This rank's part of each piece, and each patch's row of those."""
        patches = self._patches
        rows = record_table(
            PIECE,
            piece=piece,
            home=home,
            cover=on_grid(patches["cover"]),
            count=patches["count"],
            strength=on_grid(patches["count"] * patches["strength"]),
            ancestor=patches["ancestor"],
            key=patches["key"],
        )
        return combined(rows, ["piece"], HIGHEST, LOWEST)

    def _seams(self, edges: Edges, piece: np.ndarray, home: np.ndarray) -> np.ndarray:
        """This rank's part of the sums over the edges from each piece to each, itself included."""
        patches = self._patches
        is_edge = edges.in_layer & (self._theirs(home, -1) == home[:, None])
        own = np.nonzero(is_edge)[0]
        weaker = np.minimum(patches["strength"][own], self._theirs(patches["strength"])[is_edge])
        rows = record_table(
            SEAM,
            first=piece[own],
            second=self._theirs(piece, -1)[is_edge],
            home=home[own],
            edges=np.ones(len(own), np.int32),
            links=edges.is_link[is_edge],
            saddle=np.where(edges.is_link[is_edge], weaker, 0),
            tight_saddle=np.where(edges.is_tight[is_edge], weaker, -1),
            angle=on_grid(edges.angle[is_edge]),
            height=on_grid(edges.height[is_edge]),
        )
        return combined(rows, ["first", "second"], HIGHEST, LOWEST)[0]
