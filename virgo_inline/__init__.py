"""Tell which gas is in a shock, how strong that is and on which front, while a simulation runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import VirgoError
from .settings import (
    CosmicRaySettings,
    DebugSettings,
    FrontSettings,
    HaloSettings,
    InputSettings,
    LinkingSettings,
    ParallelSettings,
    RadioSettings,
    Settings,
    ShockSettings,
    UnitSettings,
)

if TYPE_CHECKING:
    from .inputs.gas import Gas
    from .inputs.labels import Labels
    from .inputs.members import Members
    from .maps.images import Map, make_map
    from .pipeline import Pipeline
    from .readers.snapshot import Snapshot, open_snapshot
    from .results.forest import Forest
    from .results.run import Run, open_run
    from .rules.mining import Thresholds, mine_rules

__all__ = [
    "CosmicRaySettings",
    "DebugSettings",
    "Forest",
    "FrontSettings",
    "Gas",
    "HaloSettings",
    "InputSettings",
    "Labels",
    "LinkingSettings",
    "Map",
    "Members",
    "ParallelSettings",
    "Pipeline",
    "RadioSettings",
    "Run",
    "Settings",
    "ShockSettings",
    "Snapshot",
    "Thresholds",
    "UnitSettings",
    "VirgoError",
    "make_map",
    "mine_rules",
    "open_run",
    "open_snapshot",
]

_HOMES = {
    "Forest": "results.forest",
    "Gas": "inputs.gas",
    "Labels": "inputs.labels",
    "Map": "maps.images",
    "Members": "inputs.members",
    "Pipeline": "pipeline",
    "Run": "results.run",
    "Snapshot": "readers.snapshot",
    "Thresholds": "rules.mining",
    "make_map": "maps.images",
    "mine_rules": "rules.mining",
    "open_run": "results.run",
    "open_snapshot": "readers.snapshot",
}


def __getattr__(name: str) -> Any:
    # These load on first use, so that `--help` and `config` need not wait for NumPy.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
