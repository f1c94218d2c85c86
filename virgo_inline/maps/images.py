"""Maps of an output's shocks along an axis. docs/radio.md explains the options."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import VirgoError
from ..physics.radio import L_BAND
from ..progress import doing
from ..results.run import Run
from ..settings.maps import MapOptions
from .sky import Sky
from .splats import FAINT_COVER, deposit, disc_widths, discs, strongest
from .view import AXES, REACH, Blobs, View

HALO_WIDTH = 6  # of a map around a halo, in its R200m: the accretion shock is then in it
FULL_WIDTH = math.sqrt(8 * math.log(2))  # of a Gaussian at half its height, in sigmas
LOST_POWER = 1e-4  # the most that may lie beside a radio map of a whole open box
WIDEST_BEAM = 256  # in pixels: more would show nothing more, and take minutes
BEAM_REACH = 4  # in sigmas


@dataclass(frozen=True)
class Map:
    """An image of shocks, and where it lies. `make_map` makes it.

    Attributes
    ----------
    values : (rows, columns), with the first row at the bottom; NaN where a mean has no shock
    unit : of the values, as FITS writes it
    weight : the same shape; what the pixel's mean is weighted by, or the radio power in W/Hz
    view : in the input's unit of length
    kiloparsecs : the physical kpc in that unit; NaN if not known
    sky : None unless it is as seen from Earth
    facts : the output, time and models

    Examples
    --------
    >>> image = make_map(open_run("run"), quantity="mach", pixels=64)
    >>> image.values.shape, round(float(np.nanmedian(image.values)))
    ((64, 64), 3)
    """

    values: np.ndarray
    unit: str
    weight: np.ndarray
    options: MapOptions
    view: View
    kiloparsecs: float
    sky: Sky | None
    facts: dict[str, Any]

    @property
    def frequency(self) -> float:
        """In Hz, as observed if the map is on the sky."""
        return self.options.frequency or L_BAND

    @property
    def beam(self) -> float:
        """Its full width at half maximum, in the input's unit of length."""
        return _beam(self.options, self.kiloparsecs, self.sky)


@doing("projecting the shocks")
def make_map(run: Run, output: int | None = None, **options: Any) -> Map:
    """Project the shocks of an output, by default the last.

    Parameters
    ----------
    **options
        Those of `virgo-inline map`: `quantity`, `axis`, `frequency`, `halo`, `centre`, `width`,
        `depth`, `pixels`, `beam`, `sky`, `redshift`, `weight` and `unresolved`.

    Examples
    --------
    >>> image = make_map(open_run("run"), 2, quantity="front", axis="x", pixels=64)
    >>> np.unique(image.values).tolist()
    [-1, 0, 1, 2]
    """
    chosen = MapOptions(**options)
    number = run.last_number() if output is None else output
    if chosen.redshift and not run.units().comoving:  # it has no microwave background of its own
        run = run.with_radio(redshift=chosen.redshift)
    surface, length = run.surface(number, chosen.unresolved), run.kiloparsecs(number)
    sky = _sky(run, number, chosen)
    if chosen.weighted_by == "radio":
        emitted = (chosen.frequency or L_BAND) * (1 + sky.redshift if sky else 1)
        weight = run.radio_power(number, emitted, chosen.unresolved)
    else:
        weight = _weights(run, number, chosen, len(surface))
    beam = _beam(chosen, length, sky)
    view = _view(run, number, surface, _shown(weight, chosen), chosen, beam)
    blobs = view.project(surface["position"], discs(surface))
    if chosen.quantity == "radio":
        (summed,) = _smoothed(view, surface, blobs, beam, weight)
        values, unit = _brightness(summed, view, beam, sky)
    elif chosen.quantity == "front":
        summed, area = deposit(blobs, view.shape, weight, surface["area"])
        values, unit = strongest(blobs, view.shape, surface["shock_id"], weight), ""
        values[area < FAINT_COVER * view.pixel.prod()] = -1
    else:
        terms = weight, weight * surface[chosen.quantity], surface["area"] * (weight > 0)
        summed, total, area = _smoothed(view, surface, blobs, beam, *terms)
        is_covered = (area > FAINT_COVER * view.pixel.prod()) & (summed > 0)
        values, unit = np.where(is_covered, total, np.nan) / np.where(is_covered, summed, 1), ""
    return Map(values, unit, summed, chosen, view, length, sky, _facts(run, number, chosen))


def _weights(run: Run, number: int, options: MapOptions, count: int) -> np.ndarray:
    """Those of the last `count` patches. The area stands in where the powers are not known."""
    patches = run.front_output(number).patches
    patches = patches[len(patches) - count :]
    power = np.nan_to_num(patches["dissipated_power"])
    if options.weight == "dissipation" and count and not power.any():
        raise VirgoError(f"{run.path}: has no powers; weight the map by area")
    return power if options.weighted_by == "dissipation" and power.any() else patches["area"]


def _sky(run: Run, number: int, options: MapOptions) -> Sky | None:
    if not (options.sky or options.redshift):
        return None
    if math.isnan(run.kiloparsecs(number)):
        raise VirgoError(f"{run.path}: needs units.length_in_cm, units.hubble and units.comoving")
    redshift = options.redshift or run.front_output(number).redshift
    if redshift < 1e-3:
        raise VirgoError(f"{run.path}: output {number} is at redshift 0; give one to see it from")
    return Sky.at(redshift, run.units())


def _beam(options: MapOptions, length: float, sky: Sky | None) -> float:
    return (options.beam or 0) * (sky.arcsecond if sky else 1) / np.nan_to_num(length, nan=1)


def _shown(weight: np.ndarray, options: MapOptions) -> np.ndarray:
    """The rows that a map must have room for. Faint shocks reach far beyond what shines."""
    order = np.argsort(power := np.nan_to_num(weight))
    if options.weighted_by != "radio":
        return order
    return order[power[order].cumsum() >= LOST_POWER * power.sum()]


def _view(
    run: Run, number: int, surface: np.ndarray, shown: np.ndarray, options: MapOptions, beam: float
) -> View:
    """By default all of a periodic axis, and along an open one all that holds any emission."""
    length, box = np.nan_to_num(run.kiloparsecs(number), nan=1), run.box()
    surface = surface[shown]
    margin = REACH * disc_widths(surface)[:, None] + BEAM_REACH * beam / FULL_WIDTH
    low, high = np.zeros(3), np.ones(3)
    if len(surface):
        low, high = (surface["position"] - margin).min(0), (surface["position"] + margin).max(0)
    centre, width = np.where(box > 0, box, low + high) / 2, (options.width or 0) / length
    if options.centre:
        centre = np.array(options.centre) / length
    elif options.halo is not None:
        centre, radius = _halo(run, number, options.halo)
        if not (width := width or HALO_WIDTH * radius) > 0:
            raise VirgoError(f"{run.path}: does not tell the halo's radius; give a width")
    sides = np.where(box > 0, box, 2.02 * np.maximum(high - centre, centre - low))
    plane = list(AXES[options.axis])
    if width:
        sides[slice(None) if options.centre or options.halo is not None else plane] = width
    elif not box[plane].any():
        sides[plane] = sides[plane].max()
    if options.depth:
        sides["xyz".index(options.axis)] = options.depth / length
    view = View.along(options.axis, centre, sides, box, options.pixels)
    if beam > view.size[:2].max() / 2:
        raise VirgoError(f"the beam of {options.beam:g} is over half as wide as the map")
    if beam > WIDEST_BEAM * view.pixel.max():
        raise VirgoError(f"the beam is over {WIDEST_BEAM} pixels wide; give fewer pixels")
    return view


def _halo(run: Run, number: int, name: int) -> tuple[np.ndarray, float]:
    """Its position and its R200m."""
    if (halos := run.halos_at(number)) is None or not run.surroundings:
        raise VirgoError(f"{run.path}: has no haloes at the time of output {number}; give a centre")
    halos = halos[halos["id"] == name]
    if not (len(halos) and np.isfinite(halos["position"]).all()):
        raise VirgoError(f"{run.path}: has no halo {name} with a position at output {number}")
    return halos["position"][0], float(run.surroundings.radii(halos)[0])


def _smoothed(
    view: View, surface: np.ndarray, blobs: Blobs, beam: float, *values: np.ndarray
) -> np.ndarray:
    """Images through the beam, which also brings in what lies just outside of them."""
    if not beam:
        return deposit(blobs, view.shape, *values)
    from scipy.ndimage import gaussian_filter

    sigma = beam / FULL_WIDTH / view.pixel
    rim = np.ceil(BEAM_REACH * sigma).astype(int)
    wider = view.widened(rim)
    images = deposit(wider.project(surface["position"], discs(surface)), wider.shape, *values)
    images = gaussian_filter(images, (0, *sigma[::-1]), mode="constant", truncate=BEAM_REACH)
    return images[:, rim[1] : -rim[1], rim[0] : -rim[0]]


def _brightness(
    power: np.ndarray, view: View, beam: float, sky: Sky | None
) -> tuple[np.ndarray, str]:
    if not sky:
        return power, "W Hz-1 pixel-1"
    if not beam:
        return power * sky.flux, "Jy/pixel"
    return power * sky.flux * 2 * np.pi * (beam / FULL_WIDTH) ** 2 / view.pixel.prod(), "Jy/beam"


def _facts(run: Run, number: int, options: MapOptions) -> dict[str, Any]:
    time = run.front_output(number).record["time"]
    facts = {"output": number, "time": time}
    facts |= {name: float(each[0]) for name, each in run.cosmic_times(np.array([time])).items()}
    if options.weighted_by == "radio":
        facts |= {"efficiency": run.models.radio.efficiency, "field": run.radio_field}
    return facts
