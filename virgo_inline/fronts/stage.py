"""The fronts of one run: what is known of them now, and their outputs."""

import json
import logging
import math
from dataclasses import asdict, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..errors import AnyPath, ModelError, VirgoError
from ..fields import WHOLE
from ..inputs.gas import Detections, Gas, checked, detections, given_anywhere
from ..inputs.labels import Labels
from ..models.folder import Model, load_model
from ..parallel import ghosts
from ..parallel.ranks import Ranks
from ..physics.frame import Frame
from ..physics.injection import Injection
from ..settings import GAS_SHOCKS, HOST_SHOCKS, LinkingSettings, Settings, UnitSettings
from ..shocks.audit import Audit, audit
from ..shocks.sample import sample_gas
from ..shocks.source import Origin, ShockSource, digest_gas
from ..store.folder import FRONTS, Output, latest_before
from ..store.schemas import PARTICLE
from ..store.states import save_state
from ..store.stopwatch import Stopwatch
from ..store.writer import RunWriter
from ..tables import record_table, table
from .checkpoint import restore, stored_form
from .finder import Found, FrontFinder
from .pace import Pace
from .prediction import Predictor, corners_of, judge
from .state import FrontState
from .stepping import PREDICTORS, Stepper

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
        self._state = FrontState()
        self.stepper = Stepper(Predictor.of_model(self.model, box), injection, ranks.rank == 0)
        self._set_aside("")
        self._corners, self._pace = np.empty((0, 3)), Pace()  # as at the last refresh
        self.source = ShockSource(settings, box, ranks)
        if writer:
            writer.claim(FRONTS, self._identity())
            self.source.name = ranks.from_first(self._stored_source)
            if not self._frozen and (state := self._stored_state(math.inf)).last_output >= 0:
                compile_kernels(ranks)
                self._state = state
                self.stepper.predictor = Predictor.of_fronts(state, self._corners, box, ranks)

    def _load(self, path: AnyPath) -> Model:
        model = load_model(path, self._settings.fronts, self._ranks)
        if not np.allclose(model.box, self._box, atol=0):
            cause = f"{path}: was trained in a box of {model.box}, and this run's is {self._box}"
            if self._frozen:
                raise ModelError(cause)
            if self._ranks.rank == 0 and not model.strength:  # which suits any box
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
        self._set_aside("")
        if self.stepper.predictor.outlook is None:
            self.stepper.predictor = Predictor.of_model(model, self._box)

    def frame(self, time: float, gas: Gas) -> Frame:
        """The run's at a time, with the units that came with this rank's gas."""
        units = self._settings.units
        return Frame.of(self._settings, _updated(units, gas.units) if gas.units else units, time)

    def classify(self, time: float, gas: Gas, out: Labels) -> None:
        """Label some of this rank's gas."""
        self.stepper.classify(gas, self.frame(time, gas), self.source.name, out)

    def refresh(self, time: float, gas: Gas, out: Labels, output: Stopwatch | None = None) -> int:
        """Label all ranks' gas, and write the `output` if there is one. Counts the fronts."""
        ranks, number = self._ranks, None if output is None else output.number
        rows, shocked, origin = self.source.detect(gas, time)
        predictor, record = self.stepper.predictor, dict[str, Any](time=time, labelled_by="linking")
        if self._frozen and self.model:
            self.model.require_same_lengths(shocked, origin.units, ranks)
        found = self._find(origin.frame, shocked, number)
        labels = found.labels.completed(out, origin.frame.states)
        state, corners = found.state, corners_of(gas)
        pace = self._pace.after(state, origin.frame, ranks)
        if self._frozen and self.model:
            record["labelled_by"] = self.model.classifier.name
            if origin.source == GAS_SHOCKS:  # between refreshes, it has no normals for the model
                predictor = Predictor.of_fronts(state, corners, self._box, ranks)
        else:
            predictor = Predictor.of_fronts(state, corners, self._box, ranks)
            if self.model:
                verdict = judge(self.model, shocked, found.labels, state, ranks)
                predictor = replace(predictor, model=self.model, model_ids=verdict.ids)
                record["model"] = {"time": self.model.time, "agreement": verdict.agreement}
        audited = self._audit(gas, rows, found.labels.mach, origin)
        if audited:
            scores = audited.model._asdict() | {"outside": audited.outside, "fault": audited.fault}
            record["model"]["strength"] = scores
        if output is not None:
            used = gas if origin.source == GAS_SHOCKS else shocked
            record["inputs"] = digest_gas(used, origin.source, ranks)
            if origin.source == GAS_SHOCKS:
                found.tables["gas_sample"] = sample_gas(gas, self._box, ranks)
            self._write(output, record, shocked, origin, found)
            state = replace(state, events=state.events[:0], last_output=output.number)
        ranks.barrier()
        self._state, self.source.name, stepper = state, origin.source, self.stepper
        self._corners, self._pace = corners, pace
        stepper.renew(predictor)
        stepper.used = {} if output else stepper.used
        if audited:
            self._act_on(audited, time)
        out.fill(rows, labels)
        return len(found.tables.get("fronts", ()))

    def refresh_is_due(self, time: float) -> bool:
        """Whether the shocks have moved enough, or new ones may have formed where none were."""
        if self._frozen and self.source.name == HOST_SHOCKS:
            return False
        needed, compression = self._met_anywhere()
        return needed or self._pace.is_due(time, compression, self._settings.fronts.refresh_travel)

    def _met_anywhere(self) -> tuple[bool, float]:
        own = self.stepper.needs_refresh, self.stepper.compression
        needed, compression = self._ranks.reduce(own, "MAX").tolist()
        return bool(needed), compression

    def save_state(self, folder: AnyPath, time: float) -> None:
        """Store all that later calls depend on."""
        stepper, state, ranks = self.stepper, self._state, self._ranks
        needed, compression = self._met_anywhere()
        record, tables = stored_form(state, ranks)
        ids = stepper.predictor.model_ids
        record |= {
            "time": time,
            "refreshed": state.time if stepper.predictor.outlook else None,
            "last_output": state.last_output,
            "identity": self._identity(),
            "shocks": self.source.name,
            "pace": [repr(each) for each in self._pace],  # as text, since JSON has no NaN
            "model": self.model and self.model.fingerprint,
            "model_ids": None if ids is None else ids.tolist(),
            "fault": self._fault,
            "classify_served_by": self._used_anywhere(),
            "needs_refresh": needed,
            "compression": repr(compression),
            "ranks": ranks.size,
        }
        corners = table(rank=np.full(len(self._corners), ranks.rank), position=self._corners)
        save_state(folder, record, tables | {"corners": corners}, ranks)

    def load_state(self, saved: Output) -> None:
        """Go on from what `save_state` has stored."""
        ranks, record = self._ranks, self._ranks.from_first(saved.record)
        own = json.loads(json.dumps(self._identity())) | {"shocks": self.source.name}
        theirs = record["identity"] | {"shocks": record["shocks"] if self.source.name else None}
        if changed := [key for key in own if theirs.get(key) not in (None, own[key])]:
            raise VirgoError(f"{saved.path}: is of another run, whose {changed[0]} differs")
        state, corners = FrontState(last_output=record["last_output"]), self._corners[:0]
        predictor = Predictor.of_model(self.model, self._box)
        is_same_model = self.model and self.model.fingerprint == record["model"]
        if record["refreshed"] is not None:
            compile_kernels(ranks)
            state, stored = restore(saved, ranks), ranks.from_first(lambda: saved.table("corners"))
            if record["ranks"] == ranks.size:
                corners = stored["position"][stored["rank"] == ranks.rank]
            predictor = Predictor.of_fronts(state, corners, self._box, ranks)
            if is_same_model and record["model_ids"] is not None:
                ids = np.array(record["model_ids"])
                predictor = replace(predictor, model=self.model, model_ids=ids)
        ranks.barrier()
        self._state, self._corners, self._pace = state, corners, Pace(*map(float, record["pace"]))
        self.source.name, stepper = record["shocks"] or self.source.name, self.stepper
        stepper.renew(predictor)
        stepper.needs_refresh, stepper.compression = (
            record["needs_refresh"],
            float(record["compression"]),
        )
        served = record["classify_served_by"].items()
        stepper.used = {name: math.nan if age is None else age for name, age in served}
        self._set_aside(record["fault"] if is_same_model else "")

    def _set_aside(self, fault: str) -> None:
        """Have `classify` do without the strength model, as long as there is a fault in it."""
        self._fault = fault
        self.stepper.strength = self.model.strength if self.model and not fault else None

    def _audit(self, gas: Gas, rows: np.ndarray, mach: np.ndarray, origin: Origin) -> Audit | None:
        """Check the strength model against the Mach numbers that were measured at some rows."""
        strength = self.model.strength if self.model else None
        if not strength or origin.source != GAS_SHOCKS:
            return None
        given = given_anywhere(gas, strength.needs, "the gas's", self._ranks)
        if not self.stepper.can_estimate(strength, given, origin.frame):
            return None
        gas, measured = checked(gas, [*WHOLE, *strength.needs]), np.zeros(len(gas), np.float32)
        measured[rows] = mach
        return audit(strength, gas, measured, origin.frame, self._ranks)

    def _act_on(self, verdict: Audit, time: float) -> None:
        if self._ranks.rank == 0:
            log.info("time %g: %s", time, verdict)
            if verdict.fault and not self._fault:
                log.warning(
                    "train the model again, on a snapshot of this time too: %s. Until a refresh "
                    "finds it right, classify goes by the last refresh",
                    verdict.fault,
                )
        self._set_aside(verdict.fault)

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
        ratio = np.nan if gas.pressure_ratio is None else gas.pressure_ratio
        kept: dict[str, Any] = {"id": gas.id, "span": found.span, "pressure_ratio": ratio}
        tables["particles"] = record_table(PARTICLE, **kept, **labels.columns)
        counts = len(gas), np.count_nonzero((labels.mach > 0) & (labels.shock_id < 0))
        record |= dict(
            zip(("detections", "unresolved"), ranks.reduce(counts).tolist(), strict=True)
        )
        record |= facts | found.facts
        record |= {
            "shocks": origin.source,
            "has_time": self._has_times,
            "efficiencies_of": "heat",  # earlier releases kept those of `share_of`
            "molecular_weight": self._settings.shocks.molecular_weight,
            "classify_served_by": self._used_anywhere(),
            "units": asdict(origin.units),
            "cosmic_rays": self._injection.record(),
            "radio": asdict(self._settings.radio),
            "gas_sample": "gas_sample" in found.tables,
        }
        self._writer.write(FRONTS, output, record, tables | found.tables, not self._frozen)

    def _used_anywhere(self) -> dict[str, float | None]:
        """What `classify` has used on any rank, with its greatest age where that is known."""
        ages = [self.stepper.used.get(name, np.nan) for name in PREDICTORS]
        own = [[name in self.stepper.used for name in PREDICTORS], np.nan_to_num(ages, nan=-np.inf)]
        return {
            name: float(age) if np.isfinite(age) else None
            for name, used, age in zip(PREDICTORS, *self._ranks.reduce(own, "MAX"), strict=True)
            if used
        }


@lru_cache(1)  # checking them again would take a tenth of a short step
def _updated(units: UnitSettings, given: UnitSettings) -> UnitSettings:
    return units.updated(vars(given))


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
    ghosts.warm_up()
