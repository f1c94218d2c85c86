// A stand-in with the names and types that Gadget-4 has, and nothing else of it.
#pragma once
#include <math.h>
#include <mpi.h>
#include <stdint.h>

#include "allvars.h"

#define HALONR_MAX ((1LL << 48) - 1)
typedef float MyFloat;
typedef double MyDouble;

struct stored_number {
  long long value;
  long long get() const { return value; }
};

struct particle_data {
  uint32_t IntPos[3];
  MyFloat Vel[3], mass;
  stored_number ID;
  int type;
  int getType() const { return type; }
  MyDouble getMass() const { return mass; }
};

struct sph_particle_data {
  MyFloat Hsml, Density, Entropy, DivVel, CurlVel, DtEntropy, Sfr;
};

struct subfind_data {
  stored_number GroupNr;
  int SubRankInGr;
  struct { MyFloat DM_BindingEnergy; } v;
};

class simparticles {
 public:
  MPI_Comm Communicator;
  int NumPart, NumGas;
  particle_data *P;
  sph_particle_data *SphP;
  subfind_data *PS;
  struct { int NActiveParticles, *ActiveParticleList; } TimeBinsHydro;

  template <typename Real>
  void intpos_to_pos(const uint32_t *whole, Real *position) {
    for (int axis = 0; axis < 3; axis++) position[axis] = ldexp(whole[axis], -32) * All.BoxSize;
  }
  double get_utherm_from_entropy(int i) { return 1.5 * SphP[i].Entropy * pow(SphP[i].Density * All.cf_a3inv, 2 / 3.0); }
};
