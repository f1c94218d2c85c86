/* virgo_inline: which shock front each gas particle is on, from inside a running simulation.
 *
 * Build with `mpicc host.c $(virgo-inline config --cflags --libs)`. Every call returns a status,
 * 0 on success; none exits or throws. A collective call returns the same status on all ranks, and
 * virgo_error() then gives the same message. Call from one thread at a time.
 * A struct member left at zero means "absent" or "default". With VIRGO_INLINE_OFF=1 in the
 * environment, Python never starts, every call succeeds, and no gas is on a front.
 */
#ifndef VIRGO_INLINE_H
#define VIRGO_INLINE_H

#include <stddef.h>
#include <stdint.h>
#ifndef VIRGO_WITHOUT_MPI
#include <mpi.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

enum virgo_status {
  VIRGO_OK = 0,
  VIRGO_BAD_INPUT = 1,  /* arguments, settings, particle data, or the order of calls */
  VIRGO_BAD_MODEL = 2,
  VIRGO_BAD_FILE = 3,   /* a file cannot be read or written */
  VIRGO_UNEXPECTED = 4, /* anything else, such as a failed allocation */
  VIRGO_NO_PYTHON = 5   /* Python, or this package in it, cannot be loaded */
};

enum virgo_type {
  VIRGO_FLOAT32 = 1,
  VIRGO_FLOAT64 = 2,
  VIRGO_INT64 = 3,
  VIRGO_UINT64 = 4,
  VIRGO_INT32 = 5,
  VIRGO_UINT32 = 6,
  VIRGO_LONG_DOUBLE = 7,
  VIRGO_INT16 = 8,
  VIRGO_INT8 = 9
};

/* One member of an array of structs, used in place and only during the call. */
typedef struct {
  void *data;     /* the member in particle 0; a vector is three consecutive values */
  int64_t stride; /* bytes from one particle to the next; 0 for a packed array */
  int type;       /* a virgo_type */
} virgo_field;

/* What the host's numbers mean, in Gadget's conventions. 0 is not known. */
typedef struct {
  double length_in_cm, mass_in_g, velocity_in_cm_per_s;
  double hubble, omega_matter, omega_lambda, omega_baryon;
  int comoving; /* 1 if the time is the scale factor, -1 if it is not */
} virgo_units;

typedef struct {
  const char *model;    /* a folder written by virgo-train */
  const char *run;      /* the folder that outputs go to; made, or continued */
  const char *settings; /* the path of a TOML file */
  double box_size[3];   /* periodic sides; 0 for an open direction */
  virgo_units units;    /* for the catalogue's physical columns */
} virgo_setup;

/* All of this rank's gas; for virgo_classify, any of it in any order. It is never written to.
 * Set it to zero first, as it may grow. With count 0, the fields may be absent.
 * Give id, position and smoothing_length, and then velocity, density, internal_energy and mass,
 * in which shocks are found; or a shock finder's normal and mach; or both. The rest is optional. */
typedef struct {
  int64_t count;
  virgo_field id, position, normal, mach, smoothing_length;
  virgo_field shock_speed, upstream_density; /* the host finder's, for the fronts' powers */
  virgo_field obliquity;                     /* likewise: from upstream field to normal, in radians */
  virgo_field pressure_ratio;                /* cosmic-ray over thermal, for re-acceleration */
  virgo_field type;                          /* slots whose type is not 0 are passed over */
  /* As a Gadget snapshot has them. In a comoving run, the velocity is the peculiar one over the
   * root of the scale factor, the density is comoving, and the energy per mass is physical. */
  virgo_field velocity, density, internal_energy, mass;
  virgo_field magnetic_field;      /* for the obliquity; with radio.field_unit, for radio emission too */
  virgo_field star_formation_rate; /* gas with a rate above 0 is in no shock */
  /* For a trained model, as Gadget's DivVel, CurlVel and DtEntropy. The curl is its length. In a
   * comoving run, the two are of the peculiar velocity times the scale factor, and the viscosity's
   * rate of P / density^gamma is per ln a. */
  virgo_field velocity_divergence, velocity_curl, entropy_rate;
  virgo_field pressure_gradient; /* of ln P, a vector; the model is better with it */
} virgo_gas;

/* Written for every particle if the call succeeds, and left alone if not. Each may be absent. */
typedef struct {
  virgo_field shock_id; /* a signed type; -1 is no front, also in a shock that is too small for one */
  /* The rest have float types. They are 0 outside shocks, and NaN where the input does not tell. */
  virgo_field confidence;
  virgo_field proton_efficiency, electron_efficiency; /* shares of the heat that the shock leaves */
  virgo_field mach, normal; /* of the whole jump at that place */
} virgo_labels;

/* More of each particle's shock, for virgo_also_write. Set it to zero first, as it may grow. */
typedef struct {
  virgo_field shock_speed; /* against the upstream gas; times the scale factor if comoving */
  virgo_field upstream_density, downstream_density;
  virgo_field upstream_temperature, downstream_temperature; /* in K */
  virgo_field obliquity;
  virgo_field compression, momentum_slope; /* the ratio r of the densities, and 3 r / (r - 1) */
  virgo_field shock_probability, mach_uncertainty; /* a model's; the second is of ln(Mach) */
} virgo_jump;

/* All of this rank's particles, of any types. They are never written to. Give `group`, or else
 * `position`, from which friends-of-friends finds the groups. */
typedef struct {
  int64_t count;
  virgo_field id;
  virgo_field group;    /* the host's group numbers; negative is none */
  virgo_field subhalo;  /* the subhalo's rank in its group; negative, or 2^30 and above, is none */
  virgo_field type;     /* Gadget's particle types; without them, all is dark matter */
  virgo_field position; /* also gives the haloes' centres */
  virgo_field mass;     /* also gives their masses */
  int64_t first_group;  /* the number that stands for halo 0: 1 in OpenGadget3 */
  int64_t no_group;     /* this and all higher numbers are none: OpenGadget3's TotNgroups + 1 */
  virgo_field velocity; /* as the gas's; it gives the haloes' velocities */
  virgo_field binding;  /* any number that is lower for the more bound particles of a halo */
} virgo_members;

/* Label a step's active particles, or any others. Not collective: it never communicates. */
int virgo_classify(double time, const virgo_gas *gas, const virgo_labels *labels);

/* Find and track the fronts, label the gas, and renew what virgo_classify uses. Collective. */
int virgo_refresh(double time, const virgo_gas *gas, const virgo_labels *labels);

/* virgo_refresh, then write output `number` to the run folder. Collective. */
int virgo_output_fronts(int number, double time, const virgo_gas *gas, const virgo_labels *labels);

/* Have the next of those three calls also write these floats, as it writes the labels. */
void virgo_also_write(const virgo_jump *jump);

/* Write which haloes the particles are in, and link those to the earlier ones. Collective. */
int virgo_output_halos(int number, double time, const virgo_members *members);

/* 1 if virgo_classify has met gas on this rank whose fronts it may not know, since the host has
 * moved its domains far; otherwise 0. It can happen in large runs only. Not collective. */
int virgo_needs_refresh(void);

/* 1 if the fronts have moved enough by this time to need a refresh, or virgo_needs_refresh is 1 on
 * any rank; otherwise 0, also after a failure. Ask on full steps. Collective. */
int virgo_refresh_is_due(double time);

/* Store what is known of the fronts in a folder beside the host's restart files. Collective. */
int virgo_save_state(const char *folder, double time);

/* After virgo_init, take up what was stored there at this time, on any ranks. Collective. */
int virgo_load_state(const char *folder, double time);

/* Take up a newly trained model. After a failure the old one stays. Collective. */
int virgo_load_model(const char *model);

/* The cause of the last call's failure, or "". Valid until the next call. */
const char *virgo_error(void);

/* Close the run, before MPI_Finalize. virgo_init may follow again. Collective. */
int virgo_finalize(void);

/* The parts of virgo_init. The library links no MPI, so that one build serves every MPI. */
#define VIRGO_MESSAGE_SIZE 4096
void virgo_private_sizes(size_t gas, size_t jump, size_t members, size_t setup);
int virgo_private_wants_off(void);
void virgo_private_switch_off(int off);
int virgo_private_load(const char *python, const char *libpython);
int virgo_private_start(int64_t fortran_comm, const virgo_setup *setup);
int virgo_private_fail(int status, const char *message);

#ifndef VIRGO_WITHOUT_MPI

/* Defined by `virgo-inline config --cflags`. */
#ifndef VIRGO_PYTHON_BYTES
#define VIRGO_PYTHON_BYTES 0
#endif
#ifndef VIRGO_LIBPYTHON_BYTES
#define VIRGO_LIBPYTHON_BYTES 0
#endif

/* Start Python, load the model and open the run, on a duplicate of `comm`. Collective. */
static inline int virgo_init(MPI_Comm comm, const virgo_setup *setup) {
  static const unsigned char python[] = {VIRGO_PYTHON_BYTES, 0};
  static const unsigned char libpython[] = {VIRGO_LIBPYTHON_BYTES, 0};
  char message[VIRGO_MESSAGE_SIZE] = "";
  int started, finished, rank, size, status, mine, first, index;

  /* Structs grow at their ends only, so a host that was compiled before an upgrade goes on. */
  virgo_private_sizes(sizeof(virgo_gas), sizeof(virgo_jump), sizeof(virgo_members), sizeof *setup);
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  if (!started || finished || comm == MPI_COMM_NULL)
    return virgo_private_fail(VIRGO_BAD_INPUT, "virgo_init needs a running MPI and a communicator");
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);

  mine = virgo_private_wants_off();
  MPI_Allreduce(&mine, &status, 1, MPI_INT, MPI_MAX, comm);
  virgo_private_switch_off(status);
  if (status) return virgo_private_fail(VIRGO_OK, "");

  /* A rank without Python cannot say so from Python, so that is agreed on here. */
  status = virgo_private_load((const char *)python, (const char *)libpython);
  mine = status ? rank : size;
  MPI_Allreduce(&mine, &first, 1, MPI_INT, MPI_MIN, comm);
  if (first == size) return virgo_private_start(MPI_Comm_c2f(comm), setup);
  for (index = 0; virgo_error()[index]; index++) message[index] = virgo_error()[index];
  MPI_Bcast(message, VIRGO_MESSAGE_SIZE, MPI_CHAR, first, comm);
  return virgo_private_fail(VIRGO_NO_PYTHON, message);
}

#endif

#ifdef __cplusplus
}
#endif
#endif
