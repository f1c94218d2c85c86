"""Every number that decides what is a front, with its unit and its reason.

"h" is the smoothing length. Angles are chords between unit normals, and so about radians. A span is
the root of a front's area, and a strength is Mach - 1. docs/method.md explains the steps.
"""

# --- Patches

MEMBER_COSINE = 0.975  # between two particles' smoothed normals: a patch is nearly flat
MEMBER_HEIGHT = 0.7  # in h, along the normal: a patch lies within one layer
MEMBER_MACH_RATIO = 1.5  # of our finder's Mach numbers; a host's fall far more across the layer
FEWEST_MEMBERS = 4  # particles: fewer give no normal to speak of
LEAST_COVER = 1e-3  # in h²: gas behind a shock has no area, and means by area need some
# Per e-fold of distance. The last are far coarser than rounding; the first settle their ties.
SPACING_STEPS = (2048, 64)
HIGHEST_STRENGTH = 1000.0  # keeps sums exact, whatever Mach number a finder reports
LEAST_STRENGTH = 1e-3  # keeps its logarithm finite
HSML_SAMPLE, LARGEST_HSML = 5, 2.0  # a patch's h is at most twice the median of 5 neighbours'

# --- The sphere that is fitted around a patch

FIT_ANGLE = 0.5  # normals further from the fit are another front's, and do not count
FIT_PASSES = 4  # enough to settle on one of two crossing fronts
FIT_THICKNESS = 1.5  # in h, on either side: the layer's
MOST_CONCAVE = -0.05  # per h: a sharper hollow is where two shells collide
FIT_STIFFNESS = 0.2  # in h²: holds the fit flat where neighbours are close

# --- Kinds

WEAKEST_ACCRETION = 4.0  # in Mach number: a cluster's merger shocks are seldom stronger
WARMEST_ACCRETION = 1e6  # in K, upstream: hotter gas is a halo's own
SURE_ACCRETION = 10.0  # the Mach number that takes the place of both without a temperature
INERTIA = 1.25  # a front keeps its kind until it is this factor beyond the Mach number

# --- Linking

LINK_NEIGHBOURS, LINK_RADIUS = 24, 4.0  # patches, and in h: two rings around one in a thin layer
LAYER_ANGLE, LAYER_HEIGHT = 0.8, 2.5  # and in h: patches within both may be of one thick layer
LINK_ANGLE, LINK_HEIGHT = 0.35, 1.0  # and in h: patches within both continue each other
LINK_ACROSS = 3.0  # in h, along the surface, for both: a wider gap is a hole
TIGHT_ANGLE, TIGHT_FACTOR = 0.1, 3.0  # a link floods under this angle, or this times the usual one
STEEPEST_STEP = 4.0  # a ratio of neighbours' Mach numbers: no one front changes so fast
ACCRETION_GAP = 4.0  # in h: the web bends too sharply for normals to tell anything
SEAM_FACTOR, SEAM_ANGLE = 1.5, 0.04  # a seam is smooth under this times the usual angle, plus this
SEAM_STEP = 0.3  # in h: two earlier fronts this far apart are still two layers

# --- Islands, which continue a larger front across a gap

ISLAND_SMALLER = 1  # in powers of two of area, below its mainland: equals stay apart
WIDEST_GAP, NARROW_GAP = 0.18, 5.0  # of the mainland's span; or in h, if that is wider
ISLAND_ANGLE = 0.25  # next to the mainland; twice that at the widest gap, as surfaces wave
ISLAND_HEIGHT, ISLAND_SLOPE = 0.5, 0.15  # in h, and per distance: it must lie flush
ISLAND_STRENGTH_RATIO = 2.0  # beyond it, the island is another shock
FEWEST_FITS = 3  # patches: fewer may fit by chance

# --- A host finder's clutter

SURE_AREA = 2.5  # of the least area: a larger group is a front however it is sampled
THINNEST = 0.7  # in h: a smaller one must fill a layer of the least area so thick
FULL_SAMPLING = 0.99  # the quantile of patches that shows how many particles a kernel holds
FEWEST_IN_KERNEL = 18  # particles: codes have 32 or more, and an h that is no support holds 10
ROUGHEST = 0.035  # a squared angle: a real shock's normals are from a smoothed field
FEWEST_COMPANIONS = 12  # particles in its layer: fewer may be smooth by chance
MOST_REVERSED = 0.8  # of the fronts' area: a few do move against their normals, in a fast flow

# --- Ancestors

ANCESTOR_CANDIDATES = 12  # the nearest earlier patches that face the same way
ANCESTOR_ANGLE = 0.45  # a front turns little between two refreshes
DIRECTION_COSINE = 0.2  # that angle, beyond the 55 degrees that a normal can be from its axis
ANCESTOR_SLACK = 3.0  # in h, along the normal and across it: the layer's thickness
ANCESTOR_SPREAD = 0.35  # sideways, per distance travelled: fronts grow
USELESS_ERROR = 0.3  # in spans: a travel that is no better known counts as unknown
UNKNOWN_AHEAD, UNKNOWN_BEHIND = 0.7, 0.15  # in spans: how far such a front may have gone
FASTER, SLOWER = 1.5, 0.75  # of the expected travel: how far any other may be ahead or behind
STIRRING = 0.05  # in spans: how far a front at rest may have gone
BACKWARD_COST = 3.0  # times the distance: shocks seldom go backwards
ANGLE_COST, MACH_COST = 6.0, 3.0  # in h of distance, per radian and per e-fold in Mach number
ACCRETION_REACH = 5.0  # in h, in place of a span: the web is vast, but stays with its haloes

# --- Tracking

LEAST_OVERLAP = 0.25  # of the smaller of a group and an earlier front, for one to be the other
MOST_MISSED_OUTPUTS, MOST_MISSED_REFRESHES = 1, 64  # after more, a missed front has died
POSITION_ERROR = 0.25  # in h: of a front as a whole
MEMORY = 0.5  # in h of travel, over which earlier speeds fade by a factor e
# Per patch, and in all. On a flat front, drift cannot be told from speed; this leaves it at zero.
DRIFT_PENALTY = (0.002, 0.5)

# --- Voting: a patch has a Gaussian weight in each of these widths

VOTERS, VOTE_RADIUS = 12, 3.0  # patches, and in h: beyond that, no vote counts
ANGLE_WIDTH = 0.25  # about the noise of a host's normals
ACCRETION_ANGLE_WIDTH = 1.0  # the web bends within one h
HEIGHT_WIDTH, ACROSS_WIDTH = 0.6, 1.0  # in h: the half-thickness of a layer, and a patch's radius
MACH_WIDTH = 0.25  # in ln(Mach); only our finder's Mach numbers are even across the layer
NO_FRONT_VOTE = 0.005  # what a front must beat: about 3.3 widths
NO_SHOCK_VOTE = 0.1  # what a patch must beat if it has only the place to go by, or is no front's

# --- Between refreshes

SPEED_CHANGE = 0.25  # the share by which a front may go faster or slower than it did
UNKNOWN_TRAVEL = (-0.03, 0.3)  # in spans, for a front whose speed is not known
WIDENING = 0.1  # of a patch, per distance travelled: fronts grow, and normals are not exact
MOST_GROWTH = 0.7  # in ln(strength), however long ago the trend was measured
LONGEST_TREND = 2.0  # of the time over which it was measured: no trend is trusted further
# Patches are moved in stages: of so many h for the fastest front, or of so much in ln(strength).
STAGE_TRAVEL, STAGE_GROWTH = 0.25, 0.02
STAGES_PER_DOUBLING = 4  # of the time since the refresh, once that makes them longer
MOST_CHANGE = 0.5  # in ln(dissipation): young shocks change far faster than they move
MOST_COMPRESSION = 1.0  # in ln(density): gas compressed so much may have formed a first shock
LEAST_AGREEMENT, LEAST_RECALL = 0.98, 0.9  # of a model with linking: over all fronts, and for each
FARTHEST_TRAVEL = 0.5  # in h: once any front has moved further, the model is stale

# --- Measuring

CORE = 0.9  # of the highest strength at a place: what has as much is in the core of the layer
# In h, in h, and between normals. This column is narrow, and leaves out crossing fronts.
PEAK_RADIUS, PEAK_DEPTH, PEAK_COSINE = 1.2, 1.5, 0.85
NARROW_RADIUS, WIDE_RADIUS = 2.5, 5.0  # in h: two columns for the area, each of many patches
DEPTH_EACH_WAY = 3.0  # in h: through the thickest layer
PATCH_RADIUS = 0.9  # in h: a column this wide misses nothing at a rim, as patches end short of it
OPPOSED = -0.5  # a front's normals with a lower cosine are of another of its sheets
# Our finder's areas are right within some 15%. On a smooth front, columns correct them by up to
# this factor. In the folds of the accretion web, they would count other sheets as the same.
MOST_CORRECTION = 1.2
# An unresolved shock is too small for columns. Seen from its own patches, which lie off its centre,
# it seems so much larger than it is; measured on squares of 3 to 5 h.
RIM_EXCESS = 1.5
HIGHEST_RATIO = 1e3  # of a particle's area or flux to its patch's: keeps sums exact

# --- The catalogue's flags

SMALL_AREA = 100  # in h²: on a smaller front, the rim matters
SHARP_RADIUS = 4  # in h: on a tighter curve, the layer's thickness does
SPARSE_SAMPLING = 8  # particles per h²: with fewer, a patch is mostly noise
HEAVIEST = 0.99  # the quantile at which a detection's weight is cut, for the rejected share
