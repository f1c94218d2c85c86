/* A stand-in with the names and types that OpenGadget3 has, and nothing else of it. */
#include <mpi.h>

#if DOUBLEPRECISION == 1
typedef double MyFloat, MyLongDouble;
#elif DOUBLEPRECISION == 2
typedef long double MyFloat, MyLongDouble;
#else
typedef float MyFloat;
#if DOUBLEPRECISION == 3
typedef double MyLongDouble;
#elif DOUBLEPRECISION > 3
typedef long double MyLongDouble;
#else
typedef float MyLongDouble;
#endif
#endif
typedef float MyOutputFloat;
#define GAMMA_MINUS1 (2 / 3.0)
#ifdef LONGIDS
typedef unsigned long long MyIDType;
#else
typedef unsigned int MyIDType;
#endif

extern struct __attribute__((aligned(32))) particle_data {
  MyLongDouble Pos[3];
  short Type, TimeBin;
  MyIDType ID;
  MyFloat Mass, Vel[3];
#ifndef P_GADGET3
  MyFloat Hsml;
#endif
#ifdef SUBFIND
  int GrNr, SubNr;
#endif
} *P;

#ifdef P_GADGET3 /* which keeps some fields in unions */
#define MEMBER(group, name) union { MyFloat name; } group
#define IN(group) group.
#define PPP SphP
#else
#define MEMBER(group, name) MyFloat name
#define IN(group)
#endif

extern struct sph_particle_data {
  MyFloat EntropyPred, VelPred[3];
  MEMBER(d, Density);
  MEMBER(v, DivVel);
#ifndef USE_MESHLESS_FINITE_MASS
  MEMBER(r, CurlVel);
  MEMBER(e, DtEntropy);
#endif
#if defined(SHOCKFINDER) || defined(JD_SHOCK) || defined(AB_SHOCK)
  MyFloat Shock_Mach, Shock_N1[3], Shock_Speed, Shock_Up_Rho;
#endif
#ifdef MAGNETIC
  MEMBER(b2, BPred[3]);
  MyFloat Shock_Obliquity;
#endif
#ifdef SFR
  MyFloat Sfr;
#endif
#ifdef P_GADGET3
  MyFloat Hsml;
#endif
} *SphP;

extern struct global_data_all_processes {
  char OutputDir[100];
  int ComovingIntegrationOn;
  double Time, HubbleParam, Omega0, OmegaLambda, OmegaBaryon;
  double UnitLength_in_cm, UnitMass_in_g, UnitVelocity_in_cm_per_s, MinEgySpec;
  int Ti_Current, Ti_nextoutput;
} All;

extern int ThisTask, NTask, NumPart, N_gas, RestartFlag, Flag_FullStep;
extern int FirstActiveParticle, *NextActiveParticle, NActivePart, *ActiveParticleList;
extern char DumpFlag;
extern double boxSize;
#define boxSize_X (4 * boxSize)
#define boxSize_Y boxSize
#define boxSize_Z boxSize
#ifndef P_GADGET3
extern MPI_Comm MYMPI_COMM_WORLD;
#endif
