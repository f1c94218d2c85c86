// Couples Gadget-4 to virgo_inline, behind the switch VIRGO_INLINE.
#include "gadgetconfig.h"

#ifdef VIRGO_INLINE

#include <limits.h>
#include <math.h>
#include <virgo_adapter_core.h>

#include "../data/allvars.h"
#include "../data/simparticles.h"

#ifdef OUTPUT_IN_DOUBLEPRECISION
typedef double stored_float;
#else
typedef float stored_float;
#endif

static simparticles *Sp;

static int host_has(void) {
#ifdef STARFORMATION
  return HAS_RATES | HAS_STARS;
#else
  return HAS_RATES;
#endif
}

static double host_time(void) { return All.Time; }
static int host_gas_slots(void) { return Sp->NumGas; }
static uint64_t host_id(int i) { return Sp->P[i].ID.get(); }
static int host_is_gas(int i) { return i < Sp->NumGas && Sp->P[i].getType() == 0 && Sp->P[i].getMass() > 0; }
static int host_is_full_step(void) { return All.HighestActiveTimeBin == All.HighestOccupiedTimeBin; }
static int host_output_follows(void) { return All.Ti_nextoutput >= 0 && All.Ti_Current >= All.Ti_nextoutput; }

static int host_next_active(int *cursor) {
  return ++*cursor < Sp->TimeBinsHydro.NActiveParticles ? Sp->TimeBinsHydro.ActiveParticleList[*cursor] : -1;
}

// Positions are integers, and velocities are a^2 dx/dt.
template <typename Record>
static void copy_motion(int i, Record *record) {
  MyDouble position[3];
  Sp->intpos_to_pos(Sp->P[i].IntPos, position);
  for (int axis = 0; axis < 3; axis++) {
    record->position[axis] = (stored_float)position[axis];
    record->velocity[axis] = (MyFloat)(Sp->P[i].Vel[axis] * sqrt(All.cf_a3inv));
  }
  record->mass = Sp->P[i].getMass();
}

static void host_copy(int i, virgo_record *record) {
  const sph_particle_data &hydro = Sp->SphP[i];
  copy_motion(i, record);
  record->smoothing_length = hydro.Hsml;
  record->density = hydro.Density;
  record->internal_energy = (MyFloat)Sp->get_utherm_from_entropy(i);
  record->velocity_divergence = hydro.DivVel;
  record->velocity_curl = hydro.CurlVel;
  record->entropy_rate = hydro.DtEntropy;
#ifdef STARFORMATION
  record->star_formation_rate = hydro.Sfr;
#endif
}

void virgo_adapter_start(simparticles *particles) {
  virgo_setup setup = {};
  Sp = particles;
#ifdef PERIODIC
  setup.box_size[0] = All.BoxSize / LONG_X;
  setup.box_size[1] = All.BoxSize / LONG_Y;
  setup.box_size[2] = All.BoxSize / LONG_Z;
#endif
  VIRGO_TAKE_UNITS(setup.units, All);
  // Where HubbleParam is 1 and Hubble holds H0, the numbers have no little h. The units take it up.
  const double rest = All.Hubble * All.UnitVelocity_in_cm_per_s / All.UnitLength_in_cm / HUBBLE;
  if (All.ComovingIntegrationOn && fabs(rest - 1) > 1e-3)
    setup.units.hubble *= rest, setup.units.length_in_cm *= rest, setup.units.mass_in_g *= rest;
  // On several nodes, some ranks of the world only serve shared memory, and never come here.
  start_adapter(Sp->Communicator, setup, All.OutputDir, All.RestartFlag == RST_RESUME);
}

struct member {
  uint64_t id;
  int64_t group;
  stored_float position[3];
  float velocity[3], mass;
  MyFloat binding;
  int32_t subhalo, type;
};

static void output_halos(int number) {
  member *copies = (member *)malloc((Sp->NumPart + (size_t)1) * sizeof *copies);
  for (int i = 0; copies && i < Sp->NumPart; i++) {
    copy_motion(i, &copies[i]);
    copies[i].id = host_id(i);
    copies[i].type = Sp->P[i].getType();
#ifdef FOF
    const int64_t group = Sp->PS[i].GroupNr.get();
    copies[i].group = group < HALONR_MAX ? group : -1;
#ifdef SUBFIND
    copies[i].subhalo = group < HALONR_MAX ? Sp->PS[i].SubRankInGr : -1;
    copies[i].binding = copies[i].subhalo >= 0 && copies[i].subhalo < INT_MAX ? Sp->PS[i].v.DM_BindingEnergy : 0;
#endif
#endif
  }
  virgo_members members = {};
  members.count = Sp->NumPart;
  members.id = VIRGO_FIELD(copies, id, VIRGO_UNSIGNED);
  members.type = VIRGO_FIELD(copies, type, VIRGO_SIGNED);
  members.position = VIRGO_FIELD(copies, position[0], VIRGO_REAL);
  members.velocity = VIRGO_FIELD(copies, velocity[0], VIRGO_REAL);
  members.mass = VIRGO_FIELD(copies, mass, VIRGO_REAL);
#ifdef FOF
  members.group = VIRGO_FIELD(copies, group, VIRGO_SIGNED);
#ifdef SUBFIND
  members.subhalo = VIRGO_FIELD(copies, subhalo, VIRGO_SIGNED);
  members.binding = VIRGO_FIELD(copies, binding, VIRGO_REAL);
#endif
#endif
  succeeded(virgo_output_halos(number, All.Time, &members), 1);
  free(copies);
}

void virgo_adapter_output_halos(int number) { VIRGO_TIMED(output_halos(number)) }

#endif
