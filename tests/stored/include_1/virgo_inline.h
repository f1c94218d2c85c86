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

/* All of this rank's gas. It is never written to. With count 0, the fields may be absent. */
typedef struct {
  int64_t count;
  virgo_field id, position, normal, mach, smoothing_length;
  /* The rest is optional. */
  virgo_field shock_speed, upstream_density; /* for the fronts' powers */
  virgo_field obliquity;                     /* between upstream field and normal, in radians */
  virgo_field pressure_ratio;                /* cosmic-ray over thermal, for re-acceleration */
  virgo_field type;                          /* slots whose type is not 0 are passed over */
} virgo_gas;

/* Written for every particle if the call succeeds, and left alone if not. Each may be absent. */
typedef struct {
  virgo_field shock_id; /* a signed type; -1 is no front */
  /* The rest have float types, and are 0 off the fronts. */
  virgo_field confidence, proton_efficiency, electron_efficiency;
  virgo_field mach, normal; /* the front's own, without the shock finder's noise */
} virgo_labels;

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
} virgo_members;

/* Label this rank's gas at any time step. Not collective: it never communicates. */
int virgo_classify(double time, const virgo_gas *gas, const virgo_labels *labels);

/* Find and track the fronts, label the gas, and renew what virgo_classify uses. Collective. */
int virgo_refresh(double time, const virgo_gas *gas, const virgo_labels *labels);

/* virgo_refresh, then write output `number` to the run folder. Collective. */
int virgo_output_fronts(int number, double time, const virgo_gas *gas, const virgo_labels *labels);

/* Write which haloes the particles are in, and link those to the earlier ones. Collective. */
int virgo_output_halos(int number, double time, const virgo_members *members);

/* 1 if virgo_classify has met gas on this rank whose fronts it may not know, since the host has
 * moved its domains far; otherwise 0. It can happen in large runs only. Not collective. */
int virgo_needs_refresh(void);

/* Take up a newly trained model. After a failure the old one stays. Collective. */
int virgo_load_model(const char *model);

/* The cause of the last call's failure, or "". Valid until the next call. */
const char *virgo_error(void);

/* Close the run, before MPI_Finalize. virgo_init may follow again. Collective. */
int virgo_finalize(void);

/* The parts of virgo_init. The library links no MPI, so that one build serves every MPI. */
#define VIRGO_MESSAGE_SIZE 4096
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
