"""One refresh: from all ranks' detections and the earlier fronts to labels and the new fronts."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..geometry.threads import taken
from ..geometry.tree import build_tree
from ..inputs.digests import tie_breakers
from ..inputs.gas import Detections, with_same_fields
from ..inputs.labels import Labels
from ..models.classifiers import Classifier
from ..parallel.domains import Domains
from ..parallel.ranks import Ranks
from ..physics.frame import Frame
from ..physics.injection import Injection
from ..progress import doing
from ..settings import CosmicRaySettings, LinkingSettings
from ..shocks.layer import neighbours_of, smooth_layer
from ..store.schemas import PATCH
from ..tables import conformed
from .ancestry import find_ancestors
from .catalogue import catalogue, rejected_share
from .clutter import (
    are_clutter,
    drop_thin_groups,
    flag_small_kernels,
    full_sampling,
    warn_of_reversed_normals,
)
from .columns import Columns
from .identity import Ancestors, identify
from .islands import join_islands
from .kinds import set_kinds
from .linking import PatchGraph
from .patches import find_peaks, patches_of
from .state import FrontState
from .survey import Survey
from .tracking import LIVE, MISSED, MODEL


class Found(NamedTuple):
    """What a refresh gives. Tables and facts are for outputs only, and on rank 0."""

    labels: Labels
    state: FrontState
    tables: dict[str, np.ndarray]
    facts: dict[str, Any]
    span: np.ndarray  # of each particle, as a run folder has it; for outputs only


@dataclass(frozen=True)
class FrontFinder:
    """Finds the fronts of one run. It keeps no state, so a failed refresh changes nothing."""

    box: np.ndarray
    settings: LinkingSettings
    ranks: Ranks
    injection: Injection = Injection(CosmicRaySettings())  # noqa: RUF009

    @doing("finding fronts")
    def find(
        self,
        gas: Detections,
        frame: Frame,
        state: FrontState,
        *,
        is_output: bool = False,
        namer: Classifier | None = None,
        frozen: Classifier | None = None,
    ) -> Found:
        """Label the detections, and with `is_output` list the fronts. Collective.

        A new front that `namer` recognises takes the ID which that gives it. With a `frozen`
        model, the fronts are that one's classes, and are only measured.
        """
        box, ranks = self.box, self.ranks
        # Shocks crowd into few of the host's domains, so they move to balanced ones.
        domains = Domains(gas.position, ranks)
        route = domains.route(gas.position)
        gas, order, patches = self._patches(with_same_fields(gas, ranks).apply(route.send))
        graph, columns = PatchGraph(patches, box, ranks), Columns(patches, box, ranks)
        if is_hosts := gas.area is None:
            sampling = full_sampling(patches, ranks)
            columns.take_peaks()

        earlier = state.patches[state.patches["shock_id"] >= 0]
        earlier = domains.route(earlier["position"]).send(earlier)
        ancestors = self._ancestors(patches, earlier, state, frame.time, namer)
        patches["ancestor"] = ancestors[LIVE][0]
        set_kinds(patches, state.tracks, frame)
        if frozen:
            names = frozen.predict(patches["position"], patches["normal"]).shock_id
            patches["shock_id"] = patches["group"] = names
        else:
            graph.link(self.settings)
            join_islands(patches, self.settings.valley, box, ranks)
            if is_hosts:
                drop_thin_groups(patches, self.settings.min_area, sampling, ranks)
        kept = np.flatnonzero(~(are_clutter(patches, graph.companions) & is_hosts))
        numbering = graph.numbering
        del graph

        survey = Survey(gas, patches, numbering, kept, box, ranks)
        survey.measure_areas(columns)
        if not frozen:
            patches["shock_id"], state = identify(
                patches, ancestors, state, frame.time, is_output, ranks
            )
        shocks, height = survey.shocks()
        if frozen:
            shocks = shocks.named(frozen.predict(gas.position, gas.normal), gas)
        labels = self.injection.labels(shocks, gas.pressure_ratio, gas.obliquity)
        tables, facts, span = dict[str, np.ndarray](), dict[str, Any](), np.empty(0)
        if is_output:
            survey.measure_powers(labels, self.injection)
            span = survey.spans(labels)
            surfaces = patches[kept], survey.elements(labels, self.injection, frame)
            tables, facts = catalogue(surfaces, shocks, height, state.live_tracks, box, ranks)
            del surfaces
            facts["rejected_dissipation"] = rejected_share(gas, shocks, frame.gamma, ranks)
            if is_hosts:
                flag_small_kernels(tables["fronts"], sampling)
                warn_of_reversed_normals(tables["fronts"])
        current = conformed(patches[kept], PATCH)
        is_missed = np.isin(earlier["shock_id"], state.tracks["shock_id"]) & ~state.are_live(
            earlier
        )
        state = replace(
            state, time=frame.time, patches=np.concatenate([current, earlier[is_missed]])
        )
        back = np.empty_like(order)
        back[order] = np.arange(len(order))
        labels = labels.apply(lambda values: route.reply(taken(values, back)))
        span = route.reply(span.take(back)) if is_output else span
        return Found(labels, state, tables, facts, span)

    def _patches(self, gas: Detections) -> tuple[Detections, np.ndarray, np.ndarray]:
        """The gas in a tree's order, where neighbours share the cache; that order; its patches."""
        box, ranks = self.box, self.ranks
        gas = replace(gas, id=tie_breakers(gas.id, gas.position))
        tree = build_tree(gas.position, box, gas.id)
        gas, order = gas.take(tree.rows), tree.rows
        near = neighbours_of(gas, tree._replace(rows=np.arange(len(gas))), box, ranks)
        del tree
        layer = smooth_layer(gas, near, box)
        peaks = find_peaks(gas, layer, near, box, ranks)
        del near  # these are the largest arrays of a refresh
        return gas, order, patches_of(gas, layer, peaks, box)

    def _ancestors(
        self,
        patches: np.ndarray,
        earlier: np.ndarray,
        state: FrontState,
        time: float,
        namer: Classifier | None,
    ) -> Ancestors:
        ancestors = {}
        for source, tracks in ((LIVE, state.live_tracks), (MISSED, state.missed_tracks)):
            own = earlier[np.isin(earlier["shock_id"], tracks["shock_id"])]
            ancestors[source] = find_ancestors(patches, own, tracks, time, self.box, self.ranks)
        if namer:
            names = namer.predict(patches["position"], patches["normal"]).shock_id
            ancestors[MODEL] = names, np.zeros(len(names))
        return ancestors
