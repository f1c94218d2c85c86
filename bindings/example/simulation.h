/* A small SPH code with individual time steps: two streams of a galaxy cluster's hot gas collide
 * in a periodic box. There is no gravity; clumps of dark matter merge on set paths.
 * Units are kpc, 1e10 solar masses and km/s. Nothing here knows of virgo_inline. */
#ifndef SIMULATION_H
#define SIMULATION_H

#include <stdint.h>

#define BOX_SIZE 4000.0
#define GAMMA (5 / 3.0)
#define TICK 0.0025 /* the shortest step */
#define FULL_STEP 16  /* ticks: the longest */

struct particle {
  uint64_t ID;
  int Type;
  float Pos[3], Vel[3], Mass;
  /* The rest is of gas only. */
  float Hsml, Density, Energy, DivVel, CurlVel, DtEntropy;
  float VelPred[3], EnergyPred, Accel[3], DtEnergy, Heating; /* the last is the viscosity's part */
  float SignalSpeed, CosmicRays;                             /* energies are per mass */
  int Step;                                                  /* in ticks */
};

/* For brevity each rank holds all gas, and works on its own share. */
extern struct particle *Gas, *Dark; /* this rank's shares */
extern int ThisTask, NTask, N_gas, N_dark;
extern int64_t TotN[2]; /* by type */

void create_gas(int per_side);
void create_dark_matter(void);
void move_dark_matter(double time);

/* Advance to the next tick at which any gas is active, finish its steps, and return that tick. */
int advance(int tick);
void begin_steps(int tick);
static inline int is_active(const struct particle *particle, int tick) { return tick % particle->Step == 0; }

struct energies {
  double kinetic, thermal, cosmic_rays, first_total;
};
struct energies total_energies(void);

int write_snapshot(const char *folder, int number, double time);

int64_t first_of_share(int64_t total, int task);
double noise(uint64_t id, uint64_t stream); /* from 0 to 1 */
float in_box(double position);

#endif
