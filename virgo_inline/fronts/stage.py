"""The fronts of one run: what is known of them now, and their outputs."""

import logging
import math
from dataclasses import asdict, replace
from functools import cache
from typing import Any

import numpy as np

from ..errors import AnyPath, ModelError, VirgoError
from ..inputs.gas import Detections, Gas, candidates, detections
from ..inputs.labels import Labels
from ..models.folder import Model, load_model
from ..parallel.ranks import Ranks
from ..physics.frame import Frame
from ..physics.injection import Injection
from ..settings import GAS_SHOCKS, HOST_SHOCKS, LinkingSettings, Settings
from ..shocks.source import Origin, ShockSource, digest_gas
from ..store.folder import FRONTS, latest_before
from ..store.schemas import PARTICLE
from ..store.stopwatch import Stopwatch
from ..store.writer import RunWriter
from ..tables import record_table
from .checkpoint import restore, stored_form
from .finder import Found, FrontFinder
from .prediction import Predictor, judge
from .state import FrontState

PREDICTORS = ("svdkl", "knn", "references", "nothing")

log = logging.getLogger("virgo_inline")


class FrontStage:
    """All methods but `classify` are collective, and change nothing unless they succeed."""

    def __init__(
        self,
        model: AnyPath | None,
        box: np.ndarray,
        settings: Settings,
        injection: Injection,
        writer: RunWriter | None,
        ranks: Ranks,
        has_times: bool = True,
    ) -> None:
        self._has_times = has_times
        self._box, self._settings, self._writer, self._ranks = box, settings, writer, ranks
        self._frozen, self._injection = settings.fronts.frozen, injection
        if model is None and self._frozen:
            raise ModelError("a frozen run needs a model")
        self.model = None if model is None else self._load(model)
        self._state, self._predictor = FrontState(), Predictor.of_model(self.model, box)
        self._used: dict[str, float] = {}  # since the last output, with its greatest age
        self.needs_refresh = False  # since gas has come that the patches here do not cover
        self.source = ShockSource(settings, box, ranks)
        if writer:
            writer.claim(FRONTS, self._identity())
            self.source.name = ranks.from_first(self._stored_source)
            if not self._frozen and (state := self._stored_state(math.inf)).last_output >= 0:
                compile_kernels(ranks)
                self._state, self._predictor = state, Predictor.of_fronts(state, None, box, ranks)

    def _load(self, path: AnyPath) -> Model:
        model = load_model(path, self._settings.fronts, self._ranks)
        if not np.allclose(model.box, self._box, atol=0):
            cause = f"{path}: was trained in a box of {model.box}, and this run's is {self._box}"
            if self._frozen:
                raise ModelError(cause)
            if self._ranks.rank == 0:
                log.warning("%s; linking finds the fronts all the same", cause)
        return model

    def _identity(self) -> dict[str, Any]:
        identity = {"box": self._box.tolist(), "frozen": self._frozen} | self._settings.units.known
        identity |= {
            f"cosmic_rays.{name}": value for name, value in self._injection.record().items()
        }
        for name in ("temperature_floor", "molecular_weight"):
            identity[f"shocks.{name}"] = getattr(self._settings.shocks, name)
        if self._frozen and self.model:
            return identity | {
                "model": self.model.fingerprint,
                "classifier": self._settings.fronts.classifier,
            }
        return identity | asdict(self._settings.linking)

    def load_model(self, path: AnyPath) -> None:
        """Take up another model. Once fronts are known, a refresh must check it first."""
        if self._frozen:
            raise ModelError("a frozen run keeps its model, whose classes are its front IDs")
        model = self._load(path)
        self._ranks.barrier()
        self.model = model
        if self._predictor.state is None:
            self._predictor = Predictor.of_model(model, self._box)

    def classify(self, time: float, gas: Gas, out: Labels) -> None:
        """Label this rank's gas."""
        if not math.isfinite(time):
            raise VirgoError(f"the time is {time}; it must be finite")
        if self.source.name == GAS_SHOCKS or (self.source.name is None and gas.mach is None):
            rows, shocked = candidates(gas, self._box)
        else:
            rows, shocked = detections(gas, self._box)
        if not self.needs_refresh and not self._predictor.covers(shocked):
            log.warning("gas has come to this rank since the last refresh, and may miss its fronts")
            self.needs_refresh = True
        shocks, name, age = self._predictor.label(shocked, time)
        self._used[name] = np.fmax(self._used.get(name, np.nan), age)
        frame = Frame.of(self._settings, self._settings.with_units(gas.units).units, time)
        self._injection.labels(shocks, shocked).completed(out, frame.states).write(rows, out)

    def refresh(self, time: float, gas: Gas, out: Labels, output: Stopwatch | None = None) -> int:
        """Label all ranks' gas, and write the `output` if there is one. Counts the fronts."""
        ranks, number = self._ranks, None if output is None else output.number
        rows, shocked, origin = self.source.detect(gas, time)
        predictor, record = self._predictor, dict[str, Any](time=time, labelled_by="linking")
        if self._frozen and self.model:
            self.model.require_same_lengths(shocked, origin.units, ranks)
        found = self._find(origin.frame, shocked, number)
        labels = found.labels.completed(out, origin.frame.states)
        state = self._state if self._frozen else found.state
        if self._frozen and self.model:
            record["labelled_by"] = self.model.classifier.name
            if origin.source == GAS_SHOCKS:  # between refreshes, it has no normals for the model
                predictor = Predictor.of_fronts(found.state, gas, self._box, ranks)
        else:
            predictor = Predictor.of_fronts(state, gas, self._box, ranks)
            if self.model:
                verdict = judge(self.model, shocked, found.labels, state, ranks)
                predictor = replace(predictor, model=self.model, model_ids=verdict.ids)
                record["model"] = {"time": self.model.time, "agreement": verdict.agreement}
        if output is not None:
            used = gas if origin.source == GAS_SHOCKS else shocked
            record["inputs"] = digest_gas(used, origin.source, ranks)
            self._write(output, record, shocked, origin, found)
            state = replace(state, events=state.events[:0], last_output=output.number)
        ranks.barrier()
        self._state, self._predictor, self.needs_refresh = state, predictor, False
        self._used, self.source.name = {} if output else self._used, origin.source
        labels.write(rows, out)
        return len(found.tables.get("fronts", ()))

    def _find(self, frame: Frame, gas: Detections, number: int | None) -> Found:
        compile_kernels(self._ranks)
        finder = FrontFinder(self._box, self._settings.linking, self._ranks, self._injection)
        if self._frozen and self.model:
            model = self.model.classifier
            return finder.find(gas, frame, FrontState(), is_output=number is not None, frozen=model)
        state, namer, time = self._state, None, frame.time
        if time < state.time or (number is not None and number <= state.last_output):
            if self._writer is None:
                raise VirgoError(f"the time has gone back from {state.time:g} to {time:g}")
            state = self._stored_state(time, math.inf if number is None else number)
            if self._ranks.rank == 0:
                log.info("going back to time %g, after output %d", time, state.last_output)
        if self.model and state.time == -math.inf:
            # The IDs that the model gave until now stay with their fronts.
            state, namer = replace(state, next_id=self.model.fronts), self.model.classifier
        return finder.find(gas, frame, state, is_output=number is not None, namer=namer)

    def _stored_source(self) -> str | None:
        """Whose shocks the run folder has. Format 1 does not say, and has the host's."""
        assert self._writer
        records = (output.record() for output in reversed(self._writer.outputs(FRONTS)))
        stored = next(filter(None, (each.get("shocks", HOST_SHOCKS) for each in records)), None)
        if stored and self.source.name not in (None, stored):
            raise VirgoError(
                f"{self._writer.name}: holds another run, whose shocks are the {stored}'s, "
                f"not the {self.source.name}'s; choose another folder"
            )
        return stored or self.source.name

    def _stored_state(self, time: float, number: float = math.inf) -> FrontState:
        writer = self._writer
        assert writer
        output = self._ranks.from_first(lambda: latest_before(writer.outputs(FRONTS), time, number))
        return restore(output, self._ranks)

    def _write(
        self, output: Stopwatch, record: dict[str, Any], gas: Gas, origin: Origin, found: Found
    ) -> None:
        ranks, labels = self._ranks, found.labels
        assert self._writer
        facts, tables = stored_form(found.state, ranks)
        tables["particles"] = record_table(PARTICLE, id=gas.id, **labels.columns)
        counts = len(gas), np.count_nonzero((labels.mach > 0) & (labels.shock_id < 0))
        record |= dict(
            zip(("detections", "unresolved"), ranks.reduce(counts).tolist(), strict=True)
        )
        record |= facts | found.facts
        record |= {
            "shocks": origin.source,
            "has_time": self._has_times,
            "molecular_weight": self._settings.shocks.molecular_weight,
            "classify_served_by": self._used_anywhere(),
            "units": asdict(origin.units),
            "cosmic_rays": self._injection.record(),
        }
        self._writer.write(FRONTS, output, record, tables | found.tables, not self._frozen)

    def _used_anywhere(self) -> dict[str, float | None]:
        """What `classify` has used on any rank, with its greatest age where that is known."""
        ages = [self._used.get(name, np.nan) for name in PREDICTORS]
        own = [[name in self._used for name in PREDICTORS], np.nan_to_num(ages, nan=-np.inf)]
        return {
            name: float(age) if np.isfinite(age) else None
            for name, used, age in zip(PREDICTORS, *self._ranks.reduce(own, "MAX"), strict=True)
            if used
        }


def compile_kernels(ranks: Ranks) -> None:
    """Have one rank fill numba's cache, before the others ask it for the same. Collective."""
    ranks.fill_cache(warm_up)


@cache
def warm_up() -> None:
    """Use every kernel of a refresh once."""
    side = np.arange(24) / 2
    position = np.stack(np.meshgrid(side, side, [0.0, 0.2]), axis=-1).reshape(-1, 3)
    count, box = len(position), np.zeros(3)
    normal, mach = np.tile([0.0, 0, 1], (count, 1)), np.full(count, 2.0)
    _, gas = detections(Gas(np.arange(count), position, normal, mach, mach / 2), box)
    finder = FrontFinder(box, LinkingSettings(), Ranks())
    finder.find(gas, Frame(1.0), finder.find(gas, Frame(), FrontState()).state, is_output=True)
