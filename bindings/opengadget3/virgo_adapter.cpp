/* Couples OpenGadget3 and P-Gadget3 to virgo_inline, behind the switch VIRGO_INLINE. It is C as
 * well as C++, for the older versions of the code. */
#if __has_include("../CodeBase/allvars.hpp")
#include "../CodeBase/allvars.hpp"
#elif __has_include("../CodeBase/allvars.h")
#include "../CodeBase/allvars.h"
#else
#include "allvars.h"
#define VIRGO_IN_P_GADGET3
#endif

#ifdef VIRGO_INLINE

#include <math.h>
#include <virgo_adapter_core.h>

#if defined(SUBFIND) || (defined(FOF) && (defined(FOF_EXTENDED_PROPERTIES) || defined(DISKPOT)))
#define VIRGO_HAS_GROUPS
extern int TotNgroups;
#endif
#if defined(SHOCKFINDER) || defined(JD_SHOCK) || defined(AB_SHOCK)
#define VIRGO_HAS_FINDER
#endif
#if (defined(SHOCKFINDER) && defined(MAGNETIC)) || defined(LMB_SHOCK_OBLIQUITY)
#define VIRGO_HAS_OBLIQUITY
#endif
#ifndef PPP
#define PPP P
#endif
#ifdef VIRGO_IN_P_GADGET3 /* which keeps some fields in unions */
#define HYDRO(i, group, name) SphP[i].group.name
#define VIRGO_COMM MPI_COMM_WORLD
#else
#define HYDRO(i, group, name) SphP[i].name
#define VIRGO_COMM MYMPI_COMM_WORLD
#endif

static int host_has(void) {
  int has = 0;
#ifndef USE_MESHLESS_FINITE_MASS /* which has no viscosity, and so no heating rate */
  has |= HAS_RATES;
#endif
#ifdef VIRGO_HAS_FINDER
  has |= HAS_FINDER;
#endif
#ifdef VIRGO_HAS_OBLIQUITY
  has |= HAS_OBLIQUITY;
#endif
#ifdef MAGNETIC
  has |= HAS_FIELD;
#endif
#ifdef SFR
  has |= HAS_STARS;
#endif
  return has;
}

static double host_time(void) { return All.Time; }
static int host_gas_slots(void) { return N_gas; }
static uint64_t host_id(int i) { return P[i].ID; }
static int host_is_full_step(void) { return Flag_FullStep; }
static int host_output_follows(void) { return All.Ti_nextoutput >= 0 && All.Ti_Current >= All.Ti_nextoutput; }

/* A slot may hold a star, or gas that a black hole has swallowed. */
static int host_is_gas(int i) { return i < N_gas && P[i].Type == 0 && P[i].Mass > 0; }

static int host_next_active(int *cursor) {
#if defined(_OPENMP) && !defined(VIRGO_IN_P_GADGET3)
  return ++*cursor < NActivePart ? ActiveParticleList[*cursor] : -1;
#else
  return *cursor = *cursor < 0 ? FirstActiveParticle : NextActiveParticle[*cursor];
#endif
}

static void host_copy(int i, virgo_record *record) {
  const double a = All.ComovingIntegrationOn ? All.Time : 1, per_volume = 1 / (a * a * a);
  const double density = HYDRO(i, d, Density);
  for (int axis = 0; axis < 3; axis++) {
    record->position[axis] = (MyOutputFloat)P[i].Pos[axis];
    record->velocity[axis] = SphP[i].VelPred[axis] * sqrt(per_volume);
  }
  record->smoothing_length = PPP[i].Hsml;
  record->density = density;
  record->internal_energy =
      fmax(All.MinEgySpec, SphP[i].EntropyPred / GAMMA_MINUS1 * pow(density * per_volume, GAMMA_MINUS1));
  record->mass = P[i].Mass;
  record->velocity_divergence = HYDRO(i, v, DivVel);
#ifndef USE_MESHLESS_FINITE_MASS
  record->velocity_curl = HYDRO(i, r, CurlVel);
  record->entropy_rate = HYDRO(i, e, DtEntropy);
#endif
#ifdef VIRGO_HAS_FINDER
  record->mach = SphP[i].Shock_Mach;
  for (int axis = 0; axis < 3; axis++) record->normal[axis] = SphP[i].Shock_N1[axis];
  record->shock_speed = SphP[i].Shock_Speed;
  record->upstream_density = SphP[i].Shock_Up_Rho;
#endif
#ifdef VIRGO_HAS_OBLIQUITY
  record->obliquity = SphP[i].Shock_Obliquity;
#endif
#ifdef MAGNETIC
  double gauss = 1 / (a * a);
#ifndef MU0_UNITY
  gauss *= sqrt(All.UnitMass_in_g / pow(All.UnitLength_in_cm, 3)) * All.UnitVelocity_in_cm_per_s *
           (All.ComovingIntegrationOn ? All.HubbleParam : 1);
#endif
  for (int axis = 0; axis < 3; axis++) record->magnetic_field[axis] = HYDRO(i, b2, BPred)[axis] * gauss;
#endif
#ifdef SFR
  record->star_formation_rate = SphP[i].Sfr;
#endif
}

void virgo_adapter_start(void) {
  virgo_setup setup;
  memset(&setup, 0, sizeof setup);
#ifdef PERIODIC
  setup.box_size[0] = (double)boxSize_X;
  setup.box_size[1] = (double)boxSize_Y;
  setup.box_size[2] = (double)boxSize_Z;
#endif
  VIRGO_TAKE_UNITS(setup.units, All);
  start_adapter(VIRGO_COMM, setup, All.OutputDir, RestartFlag == 1);
}

static void output_halos(int number) {
  virgo_members members;
  memset(&members, 0, sizeof members);
  /* The host's own velocities are a^2 dx/dt. Without room for a copy, the haloes go without. */
  struct velocity { float value[3]; } *velocities = (struct velocity *)malloc((NumPart + (size_t)1) * sizeof *velocities);
  int has_room = velocities != NULL;
  MPI_Allreduce(MPI_IN_PLACE, &has_room, 1, MPI_INT, MPI_MIN, adapter.comm);
  const double factor = All.ComovingIntegrationOn ? pow(All.Time, -1.5) : 1;
  for (int i = 0; has_room && i < NumPart; i++)
    for (int axis = 0; axis < 3; axis++) velocities[i].value[axis] = P[i].Vel[axis] * factor;
  if (has_room) members.velocity = VIRGO_FIELD(velocities, value[0], VIRGO_REAL);
  members.count = NumPart;
  members.id = VIRGO_FIELD(P, ID, VIRGO_UNSIGNED);
  members.type = VIRGO_FIELD(P, Type, VIRGO_SIGNED);
  members.position = VIRGO_FIELD(P, Pos[0], VIRGO_REAL);
  members.mass = VIRGO_FIELD(P, Mass, VIRGO_REAL);
#ifdef VIRGO_HAS_GROUPS
  members.group = VIRGO_FIELD(P, GrNr, VIRGO_SIGNED);
  members.first_group = 1;
  members.no_group = (int64_t)TotNgroups + 1;
#ifdef SUBFIND
  if (DumpFlag != 2) members.subhalo = VIRGO_FIELD(P, SubNr, VIRGO_SIGNED); /* else it has not run */
#endif
#endif
  succeeded(virgo_output_halos(number, All.Time, &members), 1);
  free(velocities);
}

void virgo_adapter_output_halos(int number) { VIRGO_TIMED(output_halos(number)) }

#endif
