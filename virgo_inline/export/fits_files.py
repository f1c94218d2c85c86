"""A map as FITS, with a world coordinate system."""

import io
import math

import numpy as np
from astropy.io import fits

from ..errors import AnyPath
from ..maps.images import Map
from ..maps.view import AXES
from .targets import text_output

MARK = rb"\ASIMPLE  =(?s:.*)ORIGIN  = 'virgo_inline'"
SKY_CENTRE = 180.0, 0.0  # right ascension and declination, in degrees
FACTS = {
    "output": ("OUTPUT", "number in the run"),
    "time": ("SIMTIME", "the run's own time, or scale factor"),
    "redshift": ("SIMZ", "redshift of the output"),
    "age_gyr": ("AGE", "[Gyr]"),
    "efficiency": ("XI_E", "electron efficiency, Hoeft & Brueggen 2007"),
    "field": ("BFIELD", "magnetic field"),
}


def write_fits(image: Map, path: AnyPath) -> None:
    """Write it, whole or not at all."""
    values = image.values.astype("i4" if image.values.dtype.kind == "i" else "f4")
    unit = fits.PrimaryHDU(values)
    options, header = image.options, unit.header
    header["ORIGIN"], header["BTYPE"] = "virgo_inline", options.quantity
    if image.unit:
        header["BUNIT"] = image.unit
    header.update(_on_sky(image) if image.sky else _in_box(image))
    for axis, count in enumerate(values.shape[::-1], 1):
        header[f"CRPIX{axis}"] = (count + 1) / 2
    header["LOS"] = options.axis, "line of sight"
    if options.halo is not None:
        header["HALO"] = str(options.halo), "ID of the halo at the centre"
    header["UNRESOLV"] = options.unresolved, "whether unresolved shocks are included"
    if options.weighted_by == "radio":
        header["FREQ"] = image.frequency, f"[Hz] {'observed' if image.sky else 'as emitted'}"
        header["POWER"] = image.weight.sum(), "[W/Hz] in the map, in the source's frame"
    for name, value in image.facts.items():
        header[FACTS[name][0]] = value, FACTS[name][1]
    unit.writeto(contents := io.BytesIO())
    with text_output(path, MARK) as file:
        file.buffer.write(contents.getbuffer())


def _in_box(image: Map) -> dict[str, object]:
    view, length = image.view, np.nan_to_num(image.kiloparsecs, nan=1)
    cards: dict[str, object] = {}
    for number, (axis, pixel) in enumerate(
        zip(AXES[image.options.axis], view.pixel, strict=True), 1
    ):
        cards[f"CTYPE{number}"] = "XYZ"[axis]
        cards[f"CRVAL{number}"], cards[f"CDELT{number}"] = (
            view.centre[axis] * length,
            pixel * length,
        )
        if not math.isnan(image.kiloparsecs):
            cards[f"CUNIT{number}"] = "kpc"
    return cards | {"BEAMFWHM": (image.beam * length, "in the unit of the axes")}


def _on_sky(image: Map) -> dict[str, object]:
    assert image.sky
    degrees = image.kiloparsecs / image.sky.arcsecond / 3600
    steps = image.view.pixel * degrees * (-1, 1)  # east is to the left
    cards: dict[str, object] = {"RADESYS": "ICRS"}
    for number, name in enumerate(("RA---TAN", "DEC--TAN"), 1):
        cards |= {f"CTYPE{number}": name, f"CUNIT{number}": "deg"}
        cards |= {f"CRVAL{number}": SKY_CENTRE[number - 1], f"CDELT{number}": steps[number - 1]}
    if image.beam:
        cards |= {"BMAJ": image.beam * degrees, "BMIN": image.beam * degrees, "BPA": 0.0}
    cards["REDSHIFT"] = image.sky.redshift, "at which the source is put"
    return cards | {"LUMDIST": (image.sky.distance / 1000, "[Mpc]")}
