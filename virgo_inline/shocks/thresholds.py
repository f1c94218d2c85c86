"""Every number that decides what is a shock, with its unit and its reason.

"h" is the smoothing length. docs/shock-finder.md explains the steps.
"""

# --- Whole gas

# Whole gas fills the volume around most particles, and leaves few lonely even in a clumpy box.
LONELY, MOST_LONELY = 0.25, 0.02  # a share of that volume, and a share of the particles
FULL, FEWEST_FULL = 0.85, 0.15  # likewise
MOSTLY_SHOCKED = 0.8  # of the particles: gas of which the host flags more has been thinned
KERNEL_NEIGHBOURS = (30, 500)  # in h: one that holds fewer is not the kernel's support radius
SCATTERED = 0.9  # borders for each leaf: with more, ghosts would cost more than moving the gas

# --- The flow

FLOW_NEIGHBOURS = 36  # in a particle's sphere, whatever the host's kernel: enough for a linear fit
MOST_NEIGHBOURS = 30 * FLOW_NEIGHBOURS  # on average: more means densities that fit no positions
FIT_STIFFNESS = 1e-3  # of the weights' sum: keeps the fit finite where neighbours lie in a plane
WEAKEST_COMPRESSION = 0.05  # -h div v in sound speeds: the least of gas that may be in a shock
ABRUPT_COMPRESSION = 1.0  # likewise: only a shock reaches it

# --- The walk

STEP = 0.6  # of the sphere's radius: far enough to go mostly along the normal
MOST_STEPS = 12  # each way: about 3 h of a kernel with 300 neighbours
EDGE = 0.2  # of the highest compression on the way: there the shock has ended
CORE = 0.3  # of that: gas with less is in a shock's wings, or falling towards it, and does not walk
PREHEATED = 1.5  # a ratio of energies: gas so much hotter than the next upstream has felt the shock

# --- The jump

WEAKEST_MACH = 1.1  # noise in settled gas gives less
HIGHEST_MACH = 1e4  # for gas with no heat at all
DISAGREEMENT = 1.5  # Mach - 1 is at most this times the lower of its two estimates
LEAST_COMPRESSION = 0.5  # of ln(density ratio) that the Mach number implies: SPH blurs the rest
ENTROPY_SHARE = 0.5  # of the implied rise in ln(entropy): smooth infall heats too, but shows none
ENTROPY_SLACK = 0.3  # in ln(entropy): what an atmosphere's own gradient may hide of that
POLYTROPE = 0.1  # the power of the density by which a halo's temperature rises inwards: 0 to 0.2
# Of a particle's kernel-weighted surroundings, which must have measured a shock. It is about half
# a walker: with more, the cosmic web breaks into pieces that come and go.
LEAST_SHARE = 0.04

MEASURING_ERROR = 0.1  # in ln(Mach): this finder's, against the entropy that merging clusters gain

# --- The strength model

# Gas with less is in no shock, and the model is spared it. Over 99% of shocks' heating has more.
LEAST_HEATING = 0.01  # the heating rate times h over the sound speed cubed
LEAST_PROBABILITY = 0.7  # a false shock injects cosmic rays, and a missed wing loses little heat
VAGUE_ERROR = 0.3  # in ln(Mach): beyond it, a patch at the same place tells more
UNKNOWN_ERROR = 0.5  # in ln(Mach), outside what the model has learnt: a host finder's is about so
WEAKEST_SCORED, STRONG = (
    1.5,
    2.0,
)  # Mach numbers: scores leave out the one, and count the other false
# A model needs training again beyond any of these, all by heating.
MOST_OUTSIDE, LEAST_COVERED, MOST_FALSE = 0.25, 0.75, 0.15
FAIR_ERROR, MOST_ERROR_GROWTH = 0.25, 1.5  # and over both: in ln(Mach), and times that in training
FEWEST_SCORED = 200  # shocked particles: fewer say nothing of a model

# --- The layer of detections

LAYER_NEIGHBOURS, LAYER_RADIUS = 32, 1.5  # and in h: enough to average a normal, within the layer
SMOOTHING_COSINES = (0.85, 0.92)  # between normals, a pass for each: crossing fronts must not blend
FEWEST_AGREEING = 8  # neighbours: clutter has fewer with a normal like its own
SLAB = 0.25  # in h: half the thickness of a slice in which a host's Mach number is level
FEWEST_IN_SLAB = 5  # particles, for a median that two wild values cannot move
