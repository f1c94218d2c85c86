// A stand-in for Gadget-4, whose last rank only serves the others, as one does on each node of a
// cluster. With an argument, it restarts after step 3.
#include <limits.h>

#include "data/simparticles.h"

#include "../adapter_steps.h"

global_data_all_processes All = {".", 1, 0.5 + 0.0005 * 3, 0.7, 0.3, 0.7, 0.05, 3.085678e21, 1.989e43, 1e5, 0.1, 7680, 1, -1};
static particle_data P[MOST_GAS + DARK];
static sph_particle_data SphP[MOST_GAS];
static subfind_data PS[MOST_GAS + DARK];
static int active[MOST_GAS];
static simparticles Sp = {MPI_COMM_NULL, 0, 0, P, SphP, PS, {0, active}};

static void set_step(double time, int gas, int stride) {
  All.Time = time, All.cf_a3inv = pow(time, -3), All.HighestOccupiedTimeBin = stride > 1;
  Sp.NumGas = gas, Sp.NumPart = gas + DARK, Sp.TimeBinsHydro.NActiveParticles = 0;
  for (int i = 0; i < gas; i += stride) active[Sp.TimeBinsHydro.NActiveParticles++] = i;
}

static void set_gas(int i, const row *from, double time) {
  P[i].ID.value = DARK * 2 + from->id, P[i].type = i == STAR ? 4 : 0, P[i].mass = i == SWALLOWED ? 0 : from->mass;
  for (int axis = 0; axis < 3; axis++) {
    P[i].IntPos[axis] = ldexp(from->position[axis] / All.BoxSize, 32);
    P[i].Vel[axis] = from->velocity[axis] * pow(time, 1.5);
  }
  SphP[i].Hsml = from->hsml, SphP[i].Density = from->density, SphP[i].Entropy = 1;
  SphP[i].Entropy = from->energy / Sp.get_utherm_from_entropy(i);
  PS[i] = {{HALONR_MAX}, 0, {NAN}};
}

static void set_dark(int i, int rank, int group, int is_in_subhalo) {
  P[i] = {{(1u + group) << 28, 1 << 27, 1 << 27}, {}, 0.01f, {rank * DARK + i - Sp.NumGas}, 1};
  PS[i] = {{group}, is_in_subhalo ? 0 : INT_MAX, {-1.0f * P[i].ID.get()}};
}

static void shuffle_for_groups(void) {
  for (int i = 0; i < Sp.NumGas; i++) P[i].ID.value += 2 * MOST_GAS;
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 2, rank, &Sp.Communicator);
  All.RestartFlag = argc > 1 ? RST_RESUME : RST_BEGIN;
  if (rank < 2) virgo_adapter_start(&Sp), run_steps(rank, argc > 1 ? 4 : 0);
  return MPI_Finalize();
}
