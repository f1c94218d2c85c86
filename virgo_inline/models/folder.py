"""Reading a model folder. docs/formats.md describes it."""

import hashlib
import io
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import AnyPath, ModelError, VirgoError, about, explain
from ..inputs.gas import Gas, box_sides
from ..parallel.ranks import Ranks
from ..settings import CLASSIFIERS, FrontSettings, UnitSettings
from ..storage import read_json
from .classifiers import ArraySvdkl, Classifier, TorchScriptSvdkl, TreeKnn
from .strength import INPUTS, NearestLessons, StrengthModel
from .strength_pass import Encoding, Network

FORMAT, VERSION = "virgo_inline model", 2
MANIFEST = "model.json"

UNIT_TOLERANCE = 1e-3
MOST_HSML_CHANGE = (
    30.0  # as a factor: kpc and Mpc differ by 1,000, and no one run's shocks by so much
)


log = logging.getLogger("virgo_inline")


@dataclass(frozen=True)
class Model:
    """A loaded model: the classifier that is used, and what it was trained on."""

    classifier: Classifier
    fronts: int
    box: np.ndarray
    time: float | None
    fingerprint: str  # the same for a copy of the folder, and differs between models
    hsml: float | None = None  # the typical one of its training gas
    length_in_cm: float | None = None  # its unit of length, without little h
    strength: StrengthModel | None = None  # if it was trained on whole gas

    def require_same_lengths(self, gas: Gas, units: UnitSettings, ranks: Ranks) -> None:
        """Refuse detections whose lengths are in another unit than the model's. Collective."""
        own, unit = typical_hsml(gas, ranks), units.length_in_cm / (units.hubble or 1)
        if self.length_in_cm and unit and abs(unit / self.length_in_cm - 1) > UNIT_TOLERANCE:
            raise ModelError(
                f"the model's unit of length is {self.length_in_cm:g} cm, not {unit:g}"
            )
        if self.hsml and own and not 1 / MOST_HSML_CHANGE < own / self.hsml < MOST_HSML_CHANGE:
            raise ModelError(
                f"the model has met smoothing lengths of about {self.hsml:.3g}, and these are "
                f"about {own:.3g}: are both in one unit?"
            )


def typical_hsml(gas: Gas, ranks: Ranks) -> float | None:
    """The geometric mean of all ranks' smoothing lengths, roughly; None without any. Collective."""
    exponents, count = ranks.reduce([np.frexp(gas.smoothing_length)[1].sum(), len(gas)])
    return float(2 ** (exponents / count - 0.5)) if count else None


@dataclass(frozen=True)
class ModelFolder:
    """A folder's manifest, through which its other files are read and checked."""

    path: str
    manifest: dict[str, Any]

    @staticmethod
    def open(path: AnyPath) -> ModelFolder:
        """Read the manifest."""
        try:
            with about(path):
                if not Path(path).is_dir():
                    raise VirgoError("no such model folder")
                if not Path(path, MANIFEST).is_file():
                    raise VirgoError(f"is not a model folder: it has no {MANIFEST}")
                manifest = read_json(Path(path, MANIFEST), FORMAT, VERSION)
                for key, kind in (("fronts", int), ("box", list), ("sha256", dict)):
                    if not isinstance(manifest.get(key), kind):
                        raise VirgoError(f"{MANIFEST} is damaged: it lacks a valid {key!r}")
        except VirgoError as error:
            raise ModelError(str(error)) from error
        return ModelFolder(os.fspath(path), manifest)

    def read(self, name: str) -> bytes:
        """A file's bytes, if they are those that the trainer wrote."""
        if not Path(self.path, name).is_file():
            raise ModelError(f"{name} is missing")
        contents = Path(self.path, name).read_bytes()
        if hashlib.sha256(contents).hexdigest() != self.manifest["sha256"].get(name):
            raise ModelError(f"{name} is truncated, damaged or from another model")
        return contents

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        """The arrays of `<name>.npz`."""
        return dict(np.load(io.BytesIO(self.read(f"{name}.npz")), allow_pickle=False))


def load_model(path: AnyPath, settings: FrontSettings, ranks: Ranks) -> Model:
    """Read on rank 0, and make the same models ready on all ranks. Collective."""
    folder = ranks.from_first(lambda: ModelFolder.open(path))
    manifest, strength = folder.manifest, None
    classifier = _first_usable(partial(_load_classifier, settings.engine), folder, settings, ranks)
    if manifest.get("strength") and not settings.frozen:
        strength = _first_usable(_load_strength, folder, settings, ranks)
    fingerprint = str(manifest["sha256"].get("knn.npz"))[:16]
    lengths = manifest.get("smoothing_length"), manifest.get("length_in_cm")
    box, time = box_sides(manifest["box"]), manifest.get("time")
    return Model(classifier, manifest["fronts"], box, time, fingerprint, *lengths, strength)


def _first_usable[Loaded](
    load: Callable[[ModelFolder, str, Ranks], Loaded],
    folder: ModelFolder,
    settings: FrontSettings,
    ranks: Ranks,
) -> Loaded:
    causes: list[str] = []
    for name in CLASSIFIERS if settings.classifier == "auto" else [settings.classifier]:
        try:
            with ranks.together():
                loaded = load(folder, name, ranks)
        except VirgoError as error:
            causes.append(f"{name} cannot be used ({explain(error)})")
            continue
        if causes and ranks.rank == 0:
            log.warning("%s: %s; falling back to k-NN", folder.path, causes[0])
        return loaded
    raise ModelError(f"{folder.path}: {'; '.join(causes)}")


def _load_strength(folder: ModelFolder, name: str, ranks: Ranks) -> StrengthModel:
    facts = folder.manifest["strength"]
    encoding, arrays = ranks.from_first(
        lambda: (folder.arrays("strength_inputs"), folder.arrays(f"strength_{name}"))
    )

    def make() -> StrengthModel:
        regression = Network(**arrays) if name == "svdkl" else NearestLessons(arrays)
        model = StrengthModel(
            Encoding(**encoding), regression, tuple(facts["needs"]), facts["error"]
        )
        model.estimate(np.zeros((len(INPUTS), 1)))
        return model

    return ranks.first_then_rest(make)


def _load_classifier(engine: str, folder: ModelFolder, name: str, ranks: Ranks) -> Classifier:
    if name == "svdkl" and engine == "torchscript":
        archive = ranks.from_first(lambda: folder.read("svdkl.pt"))
        try:
            with ranks.together():
                return _tried(TorchScriptSvdkl(archive, folder.manifest["fronts"] + 1))
        except VirgoError as error:
            if ranks.rank == 0:
                log.warning("TorchScript cannot be used (%s); the plain arrays serve", error)
    arrays = ranks.from_first(lambda: (folder.arrays("region"), folder.arrays(name)))
    if name == "svdkl":
        return _tried(ArraySvdkl(*arrays))
    return ranks.first_then_rest(lambda: _tried(TreeKnn(*arrays)))


def _tried(classifier: Classifier) -> Classifier:
    """One prediction now, so that what cannot run fails while there is still a fallback."""
    classifier.predict(np.zeros((1, 3)), np.ones((1, 3)))
    return classifier
