"""The runtime's settings. docs/settings.md explains each."""

import math
from dataclasses import dataclass, replace
from typing import Any

from ..errors import AnyPath, about
from ..fields import FIELDS
from ..toml import Checked, fill, read_table, setting
from .halos import HaloSettings
from .radio import RadioSettings

CLASSIFIERS = ("svdkl", "knn")
SHOCK_SOURCES = GAS_SHOCKS, HOST_SHOCKS = "gas", "host"
EFFICIENCY_MODELS = (
    "kang_ryu_2013",
    "kang_2007",
    "caprioli_spitkovsky_2014",
    "ryu_2019",
    "kang_2024",
    "constant",
)


@dataclass(frozen=True)
class FrontSettings(Checked):
    """How the model is applied.

    Parameters
    ----------
    frozen : apply the model alone, without linking or tracking
    classifier : "svdkl" or "knn"; "auto" falls back from the one to the other
    engine : "torchscript", or "numpy" to spare loading PyTorch
    refresh_travel : a refresh is due once the shocks have moved by so many smoothing lengths

    Examples
    --------
    >>> FrontSettings(classifier="KNN").classifier
    'knn'
    """

    frozen: bool = setting(False)
    classifier: str = setting("auto", among=("auto", *CLASSIFIERS))
    engine: str = setting("torchscript", among=("torchscript", "numpy"))
    refresh_travel: float = setting(1.0)


@dataclass(frozen=True)
class ShockSettings(Checked):
    """Where shocks come from, and what finding them assumes of the gas.

    Parameters
    ----------
    source : "gas" or "host"; "auto" takes the gas wherever it is whole
    temperature_floor : in K; by default 10⁴ in a comoving run, and otherwise 0
    molecular_weight : in proton masses, for temperatures

    Examples
    --------
    >>> ShockSettings(temperature_floor=0).source
    'auto'
    """

    source: str = setting("auto", among=("auto", *SHOCK_SOURCES))
    temperature_floor: float | None = setting(None, kind=float)
    molecular_weight: float = setting(0.588, low=0.1, high=100)


@dataclass(frozen=True)
class LinkingSettings(Checked):
    """What counts as a front.

    Parameters
    ----------
    min_area : of the smallest front, in smoothing lengths squared
    valley : two fronts stay apart where Mach - 1 between them is under this share of theirs

    Examples
    --------
    >>> LinkingSettings(min_area=100).valley
    0.5
    """

    min_area: float = setting(35.0, low=1)
    valley: float = setting(0.5, high=1)


@dataclass(frozen=True)
class CosmicRaySettings(Checked):
    """How much of a front's energy goes to cosmic rays.

    Parameters
    ----------
    model, constant : a published fit; and the efficiency of the model "constant"
    function : your own, as "module:name"
    electron_ratio : the electrons' efficiency over the protons'
    share_of : whether an efficiency is a share of the "dissipated" or the "kinetic" flux
    obliquity : whether to use that where it is known
    adiabatic_index : of the gas

    Examples
    --------
    >>> CosmicRaySettings(model="ryu_2019").share_of
    'dissipated'
    """

    model: str = setting(EFFICIENCY_MODELS[0], among=EFFICIENCY_MODELS)
    function: str = setting("")
    constant: float = setting(0.5, high=1)
    electron_ratio: float = setting(0.01, high=1)
    share_of: str = setting("dissipated", among=("dissipated", "kinetic"))
    obliquity: bool = setting(True)
    adiabatic_index: float = setting(5 / 3, low=1.01, high=3)


@dataclass(frozen=True)
class UnitSettings(Checked):
    """What the input's numbers mean, where its files do not say. 0 is not known.

    Parameters
    ----------
    length_in_cm, mass_in_g, velocity_in_cm_per_s : the first two are then divided by `hubble`
    hubble, omega_matter, omega_lambda, omega_baryon : little h, and today's densities
    comoving : whether the time is the scale factor

    Examples
    --------
    >>> UnitSettings(length_in_cm=3.085678e21, comoving=True).known
    {'length_in_cm': 3.0857e+21, 'comoving': True}
    """

    length_in_cm: float = setting(0.0)
    mass_in_g: float = setting(0.0)
    velocity_in_cm_per_s: float = setting(0.0)
    hubble: float = setting(0.0)
    omega_matter: float = setting(0.0)
    omega_lambda: float = setting(0.0)
    omega_baryon: float = setting(0.0)
    comoving: bool | None = setting(None, kind=bool)

    @property
    def known(self) -> dict[str, Any]:
        """Those that are known, rounded so that a file's and a host's are equal."""
        numbers = {name: float(f"{value:.5g}") for name, value in vars(self).items() if value}
        return numbers | ({} if self.comoving is None else {"comoving": self.comoving})

    def updated(self, facts: dict[str, Any]) -> UnitSettings:
        """These, but for what `facts`, a file's or a host's, knows."""
        known = {name: facts[name] for name in vars(self) if 0 < (facts.get(name) or 0) < math.inf}
        if facts.get("comoving") is not None:
            known["comoving"] = bool(facts["comoving"])
        return replace(self, **known)


def _with_field_names[Section](kind: type[Section]) -> type[Section]:
    """Add a setting for each field of the gas: what the files call it."""
    for name, field in FIELDS.items():
        if field.by_host or field.by_gas:
            kind.__annotations__[name] = str
            setattr(kind, name, setting(""))
    return kind


@dataclass(frozen=True)
@_with_field_names
class InputSettings(Checked):
    """What snapshot files do not say of themselves, or call by other names.

    Parameters
    ----------
    box_size : one side or three, in place of the header's
    blocks : for format 1 without INFO, every block after the header
    times : of the outputs in order, for files that have none
    id, position, mach and each other field of `Gas` : another name for its dataset or block

    Examples
    --------
    >>> InputSettings(mach="MSON").names
    {'mach': 'MSON'}
    """

    box_size: tuple[float, ...] = setting((), kind=float)
    blocks: tuple[str, ...] = setting((), kind=str)
    times: tuple[float, ...] = setting((), kind=float)

    @property
    def names(self) -> dict[str, str]:
        """The datasets, blocks or columns that are named, by field."""
        return {field: name for field, name in vars(self).items() if name and isinstance(name, str)}


@dataclass(frozen=True)
class ParallelSettings(Checked):
    """How a rank uses its cores. Results do not depend on it.

    Parameters
    ----------
    threads : of each rank; 0 is the host's OpenMP count, within the rank's share of its node

    Examples
    --------
    >>> Settings(parallel=ParallelSettings(threads=4)).parallel.threads
    4
    """

    threads: int = setting(0, high=1024)


@dataclass(frozen=True)
class DebugSettings(Checked):
    """Where to keep a run's calls, for `virgo-inline replay`.

    Parameters
    ----------
    dump : a folder; by default, nothing is kept

    Examples
    --------
    >>> DebugSettings(dump="calls").dump
    'calls'
    """

    dump: str = setting("")


@dataclass(frozen=True)
class Settings:
    """All that a `Pipeline` can be told.

    Parameters
    ----------
    fronts, linking, halos, cosmic_rays, units, input, debug, shocks, radio, parallel
        A TOML file's tables.

    Examples
    --------
    >>> settings = Settings(shocks=ShockSettings(source="host"))
    >>> settings.linking.min_area
    35.0
    """

    fronts: FrontSettings = FrontSettings()
    linking: LinkingSettings = LinkingSettings()
    halos: HaloSettings = HaloSettings()  # noqa: RUF009
    cosmic_rays: CosmicRaySettings = CosmicRaySettings()
    units: UnitSettings = UnitSettings()
    input: InputSettings = InputSettings()
    debug: DebugSettings = DebugSettings()
    shocks: ShockSettings = ShockSettings()
    radio: RadioSettings = RadioSettings()  # noqa: RUF009
    parallel: ParallelSettings = ParallelSettings()

    @staticmethod
    def of(given: Settings | AnyPath | None) -> Settings:
        """The given settings, or those of the given file."""
        return given if isinstance(given, Settings) else Settings.read(given)

    def with_units(self, units: UnitSettings | None) -> Settings:
        """These, with what a host or a file knows of the units in place of their own."""
        return replace(self, units=self.units.updated(vars(units))) if units else self

    @staticmethod
    def read(path: AnyPath | None) -> Settings:
        """The settings of a TOML file, whose [train] table is the trainer's; None for defaults."""
        if path is None:
            return Settings()
        with about(path):
            return fill(Settings, read_table(path), others=["train"])
