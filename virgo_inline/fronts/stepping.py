"""Labels for the particles of one step, on one rank and without communication."""

import logging
import math
from collections.abc import Container
from functools import partial

import numpy as np

from ..errors import VirgoError
from ..fields import PLACE
from ..inputs.gas import Gas, candidates, checked, detections, located
from ..inputs.labels import Labels, Shocks
from ..models.strength import StrengthModel
from ..physics.frame import Frame
from ..physics.injection import Injection
from ..settings import GAS_SHOCKS, HOST_SHOCKS
from .estimation import estimate_shocks, obliquity_of
from .prediction import Predictor

PREDICTORS = ("svdkl", "knn", "references", "nothing", "strength")
OF_FRONTS = {"shock_id", "confidence", "normal", "obliquity"}  # the labels that need a look-up

log = logging.getLogger("virgo_inline")


class Stepper:
    """What `classify` goes by until the next refresh.

    Attributes
    ----------
    strength : the strength model, unless there is none or a refresh has found it wrong
    used : what has given labels since the last output, with its greatest age
    needs_refresh : whether gas has come that the patches here do not cover
    compression : the highest rate of ln(density) that it has met, while no shock is known
    """

    def __init__(self, predictor: Predictor, injection: Injection, speaks: bool) -> None:
        self.predictor, self._injection = predictor, injection
        self.strength: StrengthModel | None = None
        self.used: dict[str, float] = {}
        self.needs_refresh, self.compression, self._speaks = False, 0.0, speaks

    def renew(self, predictor: Predictor) -> None:
        """Go by what a refresh has found."""
        self.predictor, self.needs_refresh, self.compression = predictor, False, 0.0

    def classify(self, gas: Gas, frame: Frame, source: str | None, out: Labels) -> None:
        """Fill `out`. `source` says whose shocks the run takes, if that is decided."""
        if not math.isfinite(frame.time):
            raise VirgoError(f"the time is {frame.time}; it must be finite")
        gas, more = checked(gas, PLACE), dict[str, np.ndarray]()
        model = self.strength if source != HOST_SHOCKS and len(gas) else None
        if model and self.can_estimate(model, gas.columns, frame):
            lookup = partial(self._look_up, gas, frame.time) if self.predictor.outlook else None
            wants_fronts = gas.magnetic_field is not None or not OF_FRONTS.isdisjoint(out.columns)
            rows, shocks, more = estimate_shocks(model, gas, frame, lookup, wants_fronts)
            name, age, angle = "strength", math.nan, obliquity_of(gas, rows, shocks)
        else:
            by_place = source == GAS_SHOCKS or (source is None and gas.mach is None)
            rows, shocked = (candidates if by_place else detections)(gas, self.predictor.box)
            self._note_strangers(shocked)
            shocks, name, age = self.predictor.label(shocked, frame.time)
            angle = obliquity_of(gas, rows, shocks) if by_place else shocked.obliquity
        if not self.used.setdefault(name, age) >= age and not math.isnan(age):
            self.used[name] = age
        if len(gas) and self.predictor.is_calm:
            self.compression = max(self.compression, _highest_compression(gas, frame))
        ratio = None if gas.pressure_ratio is None else gas.pressure_ratio[rows].astype("f4")
        labels = self._injection.labels(shocks, ratio, angle, **more)
        out.fill(rows, labels.completed(out, frame.states))

    def can_estimate(self, model: StrengthModel, given: Container[str], frame: Frame) -> bool:
        """Whether the strength model is `given` what it needs. If not, the log says so once."""
        lacks = [name for name in model.needs if name not in given]
        if math.isnan(frame.expansion + frame.energy_floor):
            lacks.append("the units, for the Hubble flow and the temperature floor")
        if lacks and self._speaks:
            log.warning("the model gives no Mach numbers, as the gas lacks %s", ", ".join(lacks))
            self._speaks = False
        return not lacks

    def _look_up(self, gas: Gas, time: float, rows: np.ndarray, is_shocked: bool) -> Shocks:
        assert self.predictor.outlook
        places = located(gas, rows, self.predictor.box, ())
        self._note_strangers(places)
        return self.predictor.outlook.shocks(places, time, is_shocked)

    def _note_strangers(self, gas: Gas) -> None:
        if not self.needs_refresh and not self.predictor.covers(gas):
            log.warning("gas has come to this rank since the last refresh, and may miss its fronts")
            self.needs_refresh = True


def _highest_compression(gas: Gas, frame: Frame) -> float:
    """Per unit of the host's time; infinite where the gas does not tell."""
    if gas.velocity_divergence is None:
        return math.inf
    rate = (
        -float(np.fmin.reduce(gas.velocity_divergence)) / frame.scale_factor - 3 * frame.expansion
    )
    return rate * frame.scale_factor * frame.length_per_time
