/* A stand-in for OpenGadget3 and P-Gadget3. With an argument, it restarts after step 3. */
#include "CodeBase/allvars.hpp"

#include "../adapter_steps.h"

#ifndef PPP
#define PPP P
#endif

static struct particle_data particles[MOST_GAS + DARK];
static struct sph_particle_data hydro[MOST_GAS];
static int next[MOST_GAS + DARK], list[MOST_GAS + DARK];
struct particle_data *P = particles;
struct sph_particle_data *SphP = hydro;
struct global_data_all_processes All = {".", 1, 0.5 + 0.0005 * 3, 0.7, 0.3, 0.7, 0.05, 3.085678e21, 1.989e43, 1e5, 0, 0, -1};
int ThisTask, NTask, NumPart, N_gas, TotNgroups = 2, RestartFlag, Flag_FullStep;
int FirstActiveParticle, *NextActiveParticle = next, NActivePart, *ActiveParticleList = list;
char DumpFlag = 1;
double boxSize = 1920;
MPI_Comm MYMPI_COMM_WORLD;

static void set_step(double time, int gas, int stride) {
  All.Time = time, N_gas = gas, NumPart = gas + DARK, Flag_FullStep = stride == 1, NActivePart = 0;
  for (int i = 0; i < NumPart; i += stride) list[NActivePart++] = i, next[i] = i + stride < NumPart ? i + stride : -1;
}

static void set_gas(int i, const row *from, double time) {
  P[i].ID = (MyIDType)-1 - (MyIDType)from->id;
  P[i].Type = i == STAR ? 4 : 0;
  P[i].Mass = i == SWALLOWED ? 0 : from->mass;
  for (int axis = 0; axis < 3; axis++) {
    P[i].Pos[axis] = from->position[axis];
    P[i].Vel[axis] = SphP[i].VelPred[axis] = from->velocity[axis] * pow(time, 1.5);
  }
  PPP[i].Hsml = from->hsml;
#ifdef MAGNETIC
  SphP[i].IN(b2) BPred[0] = 1;
#endif
  SphP[i].IN(d) Density = from->density;
  SphP[i].EntropyPred = GAMMA_MINUS1 * from->energy / pow(from->density / pow(time, 3), GAMMA_MINUS1);
#ifdef SUBFIND
  P[i].GrNr = TotNgroups + 1, P[i].SubNr = 1 << 30;
#endif
}

static void set_dark(int i, int rank, int group, int is_in_subhalo) {
  P[i].ID = rank * DARK + i - N_gas, P[i].Type = 1, P[i].Mass = 0.01;
  P[i].Pos[0] = 300 + 800 * group, P[i].Pos[1] = P[i].Pos[2] = 300;
#ifdef SUBFIND
  P[i].GrNr = 1 + group, P[i].SubNr = is_in_subhalo ? 0 : 1 << 30;
#endif
}

/* The halo finder moves particles, and SUBFIND leaves another communicator. */
static void shuffle_for_groups(void) {
  int rank;
  for (int i = 0; i < N_gas; i++) P[i].ID -= 2 * MOST_GAS;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_free(&MYMPI_COMM_WORLD);
  MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &MYMPI_COMM_WORLD);
  ThisTask = 0;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_dup(MPI_COMM_WORLD, &MYMPI_COMM_WORLD);
  MPI_Comm_rank(MPI_COMM_WORLD, &ThisTask);
  RestartFlag = argc > 1;
  virgo_adapter_start();
  run_steps(ThisTask, RestartFlag ? 4 : 0);
  return MPI_Finalize();
}
