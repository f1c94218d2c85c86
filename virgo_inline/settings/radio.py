"""The settings of radio emission."""

from dataclasses import dataclass

from ..errors import VirgoError
from ..toml import Checked, setting

# Each is B = B0 (n / 1e-4 cm^-3)^slope, for the electrons' density n: B0 in µG, and the slope.
FIELD_SCALINGS = {"coma": (0.8, 1 / 2), "flux_freezing": (0.1, 2 / 3), "constant": (1.0, 0.0)}
OWN_FIELD = "own"
FIELD_UNITS = ("gauss", "microgauss", "arepo")
LOWEST_FREQUENCY, HIGHEST_FREQUENCY = 1e6, 1e12  # in Hz; a lower number is meant as MHz or GHz


@dataclass(frozen=True)
class RadioSettings(Checked):
    """How shocks shine, by Hoeft & Brüggen (2007). They apply when a run is read.

    Parameters
    ----------
    efficiency : the electrons' ξ, to which all powers are proportional
    magnetic_field : the run's "own", or a scaling with density; "auto" is the own, or else "coma"
    field_unit : of the run's own field: "gauss", "microgauss" or "arepo"
    field_microgauss, field_slope : in place of the scaling's two numbers
    frequencies : in Hz, for which tables get a power besides 144 and 1400 MHz
    redshift : of the microwave background, in a run that is not comoving
    faintest_relic : the least power of a relic, in W/Hz at 1400 MHz

    Examples
    --------
    >>> RadioSettings(magnetic_field="flux_freezing", field_microgauss=0.2).scaling
    (0.2, 0.6666666666666666)
    """

    efficiency: float = setting(5e-4, low=1e-30, high=1)
    magnetic_field: str = setting("auto", among=("auto", OWN_FIELD, *FIELD_SCALINGS))
    field_unit: str = setting("", among=FIELD_UNITS)
    field_microgauss: float | None = setting(None, kind=float, low=1e-30)
    field_slope: float | None = setting(None, kind=float, high=2)
    frequencies: tuple[float, ...] = setting(
        (), kind=float, low=LOWEST_FREQUENCY, high=HIGHEST_FREQUENCY
    )
    redshift: float = setting(0.0, high=1000)
    faintest_relic: float = setting(1e20)

    @property
    def scaling(self) -> tuple[float, float]:
        """The field in µG at 1e-4 electrons per cm³, and its slope."""
        field, slope = FIELD_SCALINGS.get(self.magnetic_field, FIELD_SCALINGS["coma"])
        return (
            self.field_microgauss or field,
            slope if self.field_slope is None else self.field_slope,
        )


def require_frequency(frequency: float) -> None:
    """Refuse one that cannot be meant in Hz."""
    if not LOWEST_FREQUENCY <= frequency <= HIGHEST_FREQUENCY:
        raise VirgoError(
            f"the frequency is {frequency:g}; it must be in Hz, from {LOWEST_FREQUENCY:g} to "
            f"{HIGHEST_FREQUENCY:g}, such as 1.4e9"
        )
