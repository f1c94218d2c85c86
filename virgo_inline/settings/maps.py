"""The options of one map. They are no table of a settings file."""

from dataclasses import dataclass

from ..errors import VirgoError
from ..toml import Checked, setting
from .radio import require_frequency

QUANTITIES = ("radio", "spectral_index", "mach", "front")
WEIGHTS = ("dissipation", "radio", "area")
SIGHT_LINES = ("x", "y", "z")
MOST_PIXELS = 8192
TINY = 1e-30


@dataclass(frozen=True)
class MapOptions(Checked):
    """Lengths are physical kpc, or in the input's unit where that is not known."""

    quantity: str = setting(QUANTITIES[0], among=QUANTITIES)
    axis: str = setting("z", among=SIGHT_LINES)
    frequency: float | None = setting(None, kind=float)
    halo: int | None = setting(None, kind=int, high=2**64 - 1)
    centre: tuple[float, ...] = setting((), kind=float, low=-1 / TINY)
    width: float | None = setting(None, kind=float, low=TINY)
    depth: float | None = setting(None, kind=float, low=TINY)
    pixels: int = setting(512, low=8, high=MOST_PIXELS)
    beam: float | None = setting(None, kind=float)
    sky: bool = setting(False)
    redshift: float | None = setting(None, kind=float, low=1e-3, high=100)
    weight: str | None = setting(None, kind=str, among=WEIGHTS)
    unresolved: bool = setting(False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frequency is not None:
            require_frequency(self.frequency)
        if self.centre and (len(self.centre) != 3 or self.halo is not None):
            raise VirgoError("give a centre as X,Y,Z, or a halo, but not both")
        if self.beam and self.quantity == "front":
            raise VirgoError("a map of front IDs can have no beam")
        if self.weight not in (None, self.weighted_by):
            raise VirgoError(f"a map of {self.quantity} is always weighted by radio power")

    @property
    def weighted_by(self) -> str:
        """One of the WEIGHTS."""
        return "radio" if self.quantity in QUANTITIES[:2] else self.weight or WEIGHTS[0]
