"""`virgo-inline map`."""

import argparse
from dataclasses import fields
from pathlib import Path

from ..errors import VirgoError
from ..parallel.world import world
from ..settings.maps import QUANTITIES, SIGHT_LINES, WEIGHTS, MapOptions
from .command import add_common_options, log, sides

FITS, PICTURES = (".fits", ".fit"), (".png", ".svg")


def add_map(parser: argparse.ArgumentParser) -> None:
    """The options of `map`."""
    parser.epilog = "Lengths are physical kpc, or in the input's unit if that is not known."
    add = parser.add_argument
    add("run", metavar="RUN")
    meaning = "FILE.fits, .png or .svg; give it again for another"
    add("-o", dest="files", action="append", required=True, metavar="FILE", help=meaning)
    add("--output", type=int, metavar="N", help="default: the last")
    add("--quantity", choices=QUANTITIES, help="default: radio")
    add("--axis", choices=SIGHT_LINES, help="the line of sight; default: z")
    add("--frequency", type=float, metavar="HZ", help="default: 1.4e9")
    add("--halo", type=int, metavar="ID", help="show a cube around this halo")
    add("--centre", type=sides, metavar="X,Y,Z", help="or around this point, as --centre=-1,2,3")
    add("--width", type=float, metavar="KPC", help="default: all shocks, or 6 R200m of the halo")
    add("--depth", type=float, metavar="KPC", help="along the line of sight")
    add("--pixels", type=int, metavar="N", help="along the longer side; default: 512")
    add("--beam", type=float, metavar="FWHM", help="in kpc; on the sky, in arcseconds")
    add("--sky", action="store_true", help="as seen from Earth: in Jy, at an observed frequency")
    add("--redshift", type=float, metavar="Z", help="on the sky at this, not at the output's")
    add("--weight", choices=WEIGHTS, help="for mach and front; default: dissipation")
    add("--unresolved", action="store_true", help="add the shocks that are on no front")
    add_common_options(parser)
    parser.set_defaults(action=_map)


def _map(arguments: argparse.Namespace) -> None:
    from ..parallel.ranks import Ranks

    for path in arguments.files:
        if Path(path).suffix.lower() not in (*FITS, *PICTURES):
            raise VirgoError(f"{path}: must end in .fits, .png or .svg")
    with Ranks(world()) as ranks:
        if ranks.rank == 0:
            _write(arguments)


def _write(arguments: argparse.Namespace) -> None:
    from ..maps.images import make_map
    from ..results.run import open_run

    given = {each.name: getattr(arguments, each.name) for each in fields(MapOptions)}
    run = open_run(arguments.run, arguments.settings)
    image = make_map(run, arguments.output, **{k: v for k, v in given.items() if v is not None})
    for path in arguments.files:
        if Path(path).suffix.lower() in FITS:
            from ..export.fits_files import write_fits

            write_fits(image, path)
        else:
            from ..report.map_charts import write_picture

            write_picture(run, image, path)
    if "field" in image.facts:
        power, facts = image.weight.sum(), image.facts
        log.info("%.3g W/Hz, for xi = %g and B = %s", power, facts["efficiency"], facts["field"])
