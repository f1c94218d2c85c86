"""The layout of every table in a run folder. docs/formats.md tells users what they mean.

Lengths, times, speeds and densities are in the units of the input. A table may gain columns at any
release: `Output.table` fills them in for earlier outputs.
"""

import numpy as np

from ..physics.powers import POWERS
from .halo_schemas import HALO_LAYOUTS

# What a run folder has of each detection. Format 1 has the first three only.
PARTICLE = np.dtype(
    [
        ("id", "u8"),
        ("shock_id", "i4"),
        *((name, "f4") for name in ("confidence", "mach", "shock_speed", "upstream_density")),
        ("normal", "f4", 3),
        *((name, "f4") for name in ("proton_efficiency", "electron_efficiency", "obliquity")),
        # With these, another cosmic-ray model can be applied afterwards.
        ("span", "f4"),  # the root of the area with which it counts in the catalogue's powers
        ("pressure_ratio", "f4"),
    ]
)
# One of a sample of the whole gas. It stands for a cube of side `spacing`.
GAS_SAMPLE = np.dtype([("position", "f4", 3), ("spacing", "f4"), ("density", "f4")])
# A small piece of a shock's surface, in the units of the input.
PATCH = np.dtype(
    [
        ("key", "u8"),  # tells it from all others, on any ranks
        ("position", "f8", 3),
        ("normal", "f8", 3),
        ("smoothing_length", "f8"),
        ("shock_id", "i8"),  # -1 in an unresolved shock
        ("area", "f8"),
        ("curvature", "f8"),
        ("height", "f8"),  # of the layer's middle, along the normal
        ("mach", "f8"),
        ("sound_speed", "f8"),  # upstream; like a shock's speed, times the scale factor
        ("upstream_density", "f8"),
        *((name, "f8") for name in POWERS),  # measured at outputs only
        ("is_accretion", "?"),
        ("magnetic_field", "f8"),  # its strength downstream; from our finder only
    ]
)
# What is remembered of a front as a whole.
TRACK = np.dtype(
    [
        ("shock_id", "i8"),
        ("seen", "f8"),  # the time of its patches
        ("span", "f8"),  # the square root of its area
        ("smoothing_length", "f8"),  # the geometric mean
        ("speed", "f8"),  # along a normal n, it moves at speed + drift . n
        ("drift", "f8", 3),
        ("speed_error", "f8"),  # infinite until it has been seen to move
        ("strength", "f8"),  # its mean Mach number - 1
        ("growth", "f8"),  # of the logarithm of that, per time
        ("window", "f8"),  # the time over which speed and growth are means; 0 until they are known
        ("missed_refreshes", "i8"),
        ("missed_outputs", "i8"),
        ("merged", "i8"),  # 1 if it was missed because another front took it in
        ("is_accretion", "?"),
    ]
)
# A front's birth, split, merger, loss or return.
EVENT = np.dtype([("event_time", "f8"), ("event", "U8"), ("shock_id", "i8"), ("other_id", "i8")])
# A row of the catalogue of fronts. Means are by area.
MEANS = ["mach", "smoothing_length", "speed", "shock_speed", "upstream_density"]
FRONT = np.dtype(
    [
        ("shock_id", "i8"),
        ("particles", "i8"),
        *((name, "f8") for name in ("area", *MEANS, "mach_p10", "mach_p50", "mach_p90")),
        ("centre", "f8", 3),
        ("normal", "f8", 3),
        *(
            (name, "f8")
            for name in ("extent", "thickness", "curvature_radius", "confidence", *POWERS)
        ),
        *((name, "?") for name in ("is_small", "is_sharply_curved", "is_sparse")),
        ("kind", "U9"),
    ]
)
# The part of a front, or of the unresolved shocks of one kind, in a range of Mach numbers.
MACH_BIN = np.dtype(
    [
        ("shock_id", "i8"),  # -1 for the unresolved shocks
        *((name, "f8") for name in ("mach_low", "mach_high", "area", "dissipated_power")),
        ("kind", "U9"),
    ]
)

LAYOUTS = {
    "particles": PARTICLE,
    "gas_sample": GAS_SAMPLE,
    "patches": PATCH,
    "tracks": TRACK,
    "events": EVENT,
    "fronts": FRONT,
    "mach_bins": MACH_BIN,
    **HALO_LAYOUTS,
}
FORMER_NAMES = {"smoothing_length": "size"}  # of columns in format 1
