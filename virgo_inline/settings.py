"""The runtime's settings. docs/settings.md explains each."""

import math
from dataclasses import dataclass, replace
from typing import Any

from .errors import AnyPath, about
from .toml import Checked, fill, read_table, setting

CLASSIFIERS = ("svdkl", "knn")
SHOCK_SOURCES = GAS_SHOCKS, HOST_SHOCKS = "gas", "host"
FINDERS = ("catalogue", "fof")
MAIN_PROGENITORS = ("merit", "count")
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
    """How the model is applied."""

    frozen: bool = setting(False)
    classifier: str = setting("auto", among=("auto", *CLASSIFIERS))
    engine: str = setting("torchscript", among=("torchscript", "numpy"))


@dataclass(frozen=True)
class ShockSettings(Checked):
    """Where shocks come from, and what finding them assumes of the gas."""

    source: str = setting("auto", among=("auto", *SHOCK_SOURCES))
    temperature_floor: float | None = setting(None, kind=float)
    molecular_weight: float = setting(0.588, low=0.1, high=100)


@dataclass(frozen=True)
class LinkingSettings(Checked):
    """What counts as a front."""

    min_area: float = setting(35.0, low=1)
    valley: float = setting(0.5, high=1)


@dataclass(frozen=True)
class HaloSettings(Checked):
    """How haloes are found, and linked into trees."""

    finder: str = setting("catalogue", among=FINDERS)
    linking_length: float = setting(0.2, low=1e-6, high=10)
    spacing: float = setting(0.0)
    min_size: int = setting(20, low=1)
    objects: str = setting("both", among=("both", "groups", "subhalos"))
    min_shared: int = setting(10, low=1)
    max_gap: int = setting(3, high=100)
    main_progenitor: str = setting("merit", among=MAIN_PROGENITORS)
    containment: float = setting(0.1, low=1e-3, high=1)
    generations: bool = setting(True)


@dataclass(frozen=True)
class CosmicRaySettings(Checked):
    """How much of a front's energy goes to cosmic rays."""

    model: str = setting(EFFICIENCY_MODELS[0], among=EFFICIENCY_MODELS)
    function: str = setting("")
    constant: float = setting(0.5, high=1)
    electron_ratio: float = setting(0.01, high=1)
    share_of: str = setting("dissipated", among=("dissipated", "kinetic"))
    obliquity: bool = setting(True)
    adiabatic_index: float = setting(5 / 3, low=1.01, high=3)


@dataclass(frozen=True)
class UnitSettings(Checked):
    """What the input's numbers mean, where its files do not say. 0 is not known."""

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

    def updated(self, facts: dict[str, Any]) -> "UnitSettings":
        """These, but for what `facts`, a file's or a host's, knows."""
        known = {name: facts[name] for name in vars(self) if 0 < (facts.get(name) or 0) < math.inf}
        if facts.get("comoving") is not None:
            known["comoving"] = bool(facts["comoving"])
        return replace(self, **known)


@dataclass(frozen=True)
class InputSettings(Checked):
    """What snapshot files do not say of themselves, or call by other names."""

    box_size: tuple[float, ...] = setting((), kind=float)
    blocks: tuple[str, ...] = setting((), kind=str)
    id: str = setting("")
    position: str = setting("")
    normal: str = setting("")
    mach: str = setting("")
    smoothing_length: str = setting("")
    shock_speed: str = setting("")
    upstream_density: str = setting("")
    obliquity: str = setting("")
    pressure_ratio: str = setting("")
    velocity: str = setting("")
    density: str = setting("")
    internal_energy: str = setting("")
    mass: str = setting("")
    magnetic_field: str = setting("")
    star_formation_rate: str = setting("")

    @property
    def names(self) -> dict[str, str]:
        """The datasets, blocks or columns that are named, by field."""
        return {field: name for field, name in vars(self).items() if name and isinstance(name, str)}


@dataclass(frozen=True)
class DebugSettings(Checked):
    """Where to keep a run's calls, for `virgo-inline replay`."""

    dump: str = setting("")


@dataclass(frozen=True)
class Settings:
    """All that a `Pipeline` can be told."""

    fronts: FrontSettings = FrontSettings()
    linking: LinkingSettings = LinkingSettings()
    halos: HaloSettings = HaloSettings()
    cosmic_rays: CosmicRaySettings = CosmicRaySettings()
    units: UnitSettings = UnitSettings()
    input: InputSettings = InputSettings()
    debug: DebugSettings = DebugSettings()
    shocks: ShockSettings = ShockSettings()

    @staticmethod
    def of(given: "Settings | AnyPath | None") -> "Settings":
        """The given settings, or those of the given file."""
        return given if isinstance(given, Settings) else Settings.read(given)

    def with_units(self, units: UnitSettings | None) -> "Settings":
        """These, with what a host or a file knows of the units in place of their own."""
        return replace(self, units=self.units.updated(vars(units))) if units else self

    @staticmethod
    def read(path: AnyPath | None) -> "Settings":
        """The settings of a TOML file, whose [train] table is the trainer's; None for defaults."""
        if path is None:
            return Settings()
        with about(path):
            return fill(Settings, read_table(path), others=["train"])
