"""The radio and cosmic-ray models with which a run is read: its own, or those of the settings."""

from typing import Any, NamedTuple

from ..errors import AnyPath, VirgoError
from ..physics.injection import Injection
from ..settings import CosmicRaySettings, RadioSettings, Settings
from ..toml import read_table


class Models(NamedTuple):
    """`injection` is None where the efficiencies that the run has stored still hold."""

    radio: RadioSettings = RadioSettings()
    injection: Injection | None = None


def choose_models(record: dict[str, Any], settings: Settings | AnyPath | None) -> Models:
    """Those of an output's record, but for what the settings name."""
    stored, named = dict(record.get("radio", {})), _named(settings, "radio")
    if "magnetic_field" in named:  # another scaling comes with its own numbers
        stored |= {"field_microgauss": None, "field_slope": None}
    radio = RadioSettings(**{name: each for name, each in (stored | named).items() if each != ""})
    return Models(radio, _injection(record["cosmic_rays"], _named(settings, "cosmic_rays")))


def _named(settings: Settings | AnyPath | None, table: str) -> dict[str, Any]:
    """The values that a file gives in a table; or all of a table that was made in Python."""
    given = getattr(Settings.of(settings), table)
    if given is getattr(Settings, table):
        return {}
    if settings is not None and not isinstance(settings, Settings):
        return {name: getattr(given, name) for name in read_table(settings)[table]}
    named = dict(vars(given))
    if named.get("adiabatic_index") == CosmicRaySettings.adiabatic_index:
        del named["adiabatic_index"]  # it is the gas's, and no choice of a model
    return named


def _injection(stored: dict[str, Any], named: dict[str, Any]) -> Injection | None:
    wanted: dict[str, Any] = stored | {"function": ""} | named
    if function := named.get("function"):  # of which a run keeps only the name
        same = wanted | {"model": "function", "function": function.rpartition(":")[2]}
    else:
        same = wanted if "model" in named else stored | named
    if same == stored:
        return None
    if wanted["adiabatic_index"] != stored["adiabatic_index"]:
        raise VirgoError(
            f"was labelled with cosmic_rays.adiabatic_index = {stored['adiabatic_index']:.4g}, "
            "on which its Mach numbers rest; for another, label it again"
        )
    if function:
        wanted["model"] = CosmicRaySettings.model
    elif wanted["model"] == "function":
        raise VirgoError(
            f"was labelled with the function {stored['function']!r}; to change its efficiencies, "
            "give cosmic_rays.function again, or a cosmic_rays.model"
        )
    return Injection(CosmicRaySettings(**wanted))
