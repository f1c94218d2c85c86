/* The gas: SPH with one smoothing length, Wendland's kernel, and a leapfrog in which each particle
 * takes its own step. */
#include "simulation.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define DENSITY 5e-7    /* 2e-4 electrons per cm^3 */
#define ENERGY 4.4e5    /* 2 keV, with a sound speed of 700 km/s */
#define INFALL 2100.0   /* of each stream, on the axis: that makes shocks of Mach 4 */
#define COURANT 0.2

struct particle *Gas;
int ThisTask, NTask, N_gas;
int64_t TotN[2];

static struct particle *all;
static int cells, *cell_start; /* a grid for finding neighbours */
static struct entry { float Pos[3]; int index; } *in_cells;
static double first_energy;

int64_t first_of_share(int64_t total, int task) { return total * task / NTask; }

double noise(uint64_t id, uint64_t stream) {
  uint64_t bits = id * 0x9E3779B97F4A7C15u + stream * 0xD1B54A32D192ED03u;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9u;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBu;
  return (double)(bits >> 11) / 9007199254740992.0;
}

float in_box(double position) {
  const float wrapped = (float)(position - BOX_SIZE * floor(position / BOX_SIZE));
  return wrapped < BOX_SIZE ? wrapped : 0;
}

static float dot(const float *a, const float *b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static void share_gas(void) {
  MPI_Datatype type;
  int *counts = malloc(2 * NTask * sizeof(int)), *firsts = counts + NTask;
  for (int task = 0; task < NTask; task++) {
    firsts[task] = (int)first_of_share(TotN[0], task);
    counts[task] = (int)first_of_share(TotN[0], task + 1) - firsts[task];
  }
  MPI_Type_contiguous(sizeof *all, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  MPI_Allgatherv(MPI_IN_PLACE, 0, type, all, counts, firsts, type, MPI_COMM_WORLD);
  MPI_Type_free(&type);
  free(counts);
}

static int cell_along(float position) { return (int)(position * (cells / BOX_SIZE)); }

static int cell_of(const float *position, int neighbour) {
  int cell = 0;
  for (int axis = 0; axis < 3; axis++, neighbour /= 3)
    cell = cell * cells + (cell_along(position[axis]) + neighbour % 3 - 1 + cells) % cells;
  return cell;
}

static void sort_into_cells(void) {
  const int own = 13, count = cells * cells * cells; /* the middle of 27 */
  memset(cell_start, 0, (count + 1) * sizeof(int));
  for (int i = 0; i < TotN[0]; i++) cell_start[cell_of(all[i].Pos, own)]++;
  for (int cell = 0; cell < count; cell++) cell_start[cell + 1] += cell_start[cell];
  for (int i = 0; i < TotN[0]; i++) {
    const float *at = all[i].Pos;
    in_cells[--cell_start[cell_of(at, own)]] = (struct entry){{at[0], at[1], at[2]}, i};
  }
}

/* Another particle within the smoothing length, as one sees it. */
struct pair {
  const struct particle *other;
  float gap[3], flow[3], distance, weight, slope; /* its mass times the kernel, and -W'/r */
};

static inline void for_neighbours(struct particle *own, void (*add)(struct particle *, const struct pair *)) {
  const float h = own->Hsml, norm = 21 / (2 * M_PI * h * h * h) * own->Mass;
  for (int neighbour = 0; neighbour < 27; neighbour++) {
    const int cell = cell_of(own->Pos, neighbour);
    float from[3]; /* the periodic image that lies beside this cell */
    for (int axis = 0, steps = neighbour; axis < 3; axis++, steps /= 3) {
      const int beside = cell_along(own->Pos[axis]) + steps % 3 - 1;
      from[axis] = own->Pos[axis] + BOX_SIZE * ((beside < 0) - (beside >= cells));
    }
    for (const struct entry *each = in_cells + cell_start[cell]; each < in_cells + cell_start[cell + 1]; each++) {
      const float x = each->Pos[0] - from[0], y = each->Pos[1] - from[1], z = each->Pos[2] - from[2];
      const float squared = x * x + y * y + z * z;
      if (squared >= h * h) continue;
      struct pair pair = {.other = &all[each->index], .gap = {x, y, z}, .distance = sqrtf(squared)};
      const float rest = 1 - pair.distance / h, cubed = norm * rest * rest * rest;
      pair.weight = cubed * rest * (5 - 4 * rest), pair.slope = 20 * cubed / (h * h);
      for (int axis = 0; axis < 3; axis++) pair.flow[axis] = pair.other->VelPred[axis] - own->VelPred[axis];
      add(own, &pair);
    }
  }
}

static float curl[3]; /* of the particle whose density is being summed */

static void add_density(struct particle *own, const struct pair *pair) {
  own->Density += pair->weight;
  own->DivVel += pair->slope * dot(pair->gap, pair->flow);
  for (int x = 0, y = 1, z = 2; x < 3; x++, y = z, z = (z + 1) % 3)
    curl[x] += pair->slope * (pair->gap[y] * pair->flow[z] - pair->gap[z] * pair->flow[y]);
}

static float sound_speed(const struct particle *each) { return sqrtf(GAMMA * (GAMMA - 1) * each->EnergyPred); }

static void add_force(struct particle *own, const struct pair *pair) {
  const struct particle *other = pair->other;
  if (pair->distance == 0) return;
  const float opening = dot(pair->gap, pair->flow), approach = opening < 0 ? -opening / pair->distance : 0;
  const float signal = sound_speed(own) + sound_speed(other) + 3 * approach;
  const float viscosity = signal * approach / (own->Density + other->Density);
  const float mine = (float)(GAMMA - 1) * own->EnergyPred / own->Density;
  const float push = mine + (float)(GAMMA - 1) * other->EnergyPred / other->Density + viscosity;
  for (int axis = 0; axis < 3; axis++) own->Accel[axis] -= pair->slope * push * pair->gap[axis];
  own->Heating -= pair->slope * viscosity / 2 * opening;
  own->DtEnergy -= pair->slope * (mine + viscosity / 2) * opening;
  if (signal > own->SignalSpeed) own->SignalSpeed = signal;
}

#define FOR_ACTIVE(each, tick) \
  for (struct particle *each = Gas; each < Gas + N_gas; each++) \
    if (is_active(each, tick))

static void compute_forces(int tick) {
  sort_into_cells();
  FOR_ACTIVE(each, tick) {
    each->Density = each->DivVel = curl[0] = curl[1] = curl[2] = 0;
    for_neighbours(each, add_density);
    each->DivVel /= each->Density, each->CurlVel = sqrtf(dot(curl, curl)) / each->Density;
  }
  share_gas();
  FOR_ACTIVE(each, tick) {
    each->Accel[0] = each->Accel[1] = each->Accel[2] = each->DtEnergy = each->Heating = each->SignalSpeed = 0;
    for_neighbours(each, add_force);
    each->DtEntropy = (GAMMA - 1) * each->Heating / pow(each->Density, GAMMA - 1);
  }
}

static void kick(struct particle *each) {
  const float half = each->Step * TICK / 2;
  for (int axis = 0; axis < 3; axis++) each->Vel[axis] += each->Accel[axis] * half;
  each->Energy += each->DtEnergy * half;
}

void begin_steps(int tick) {
  if (tick == 0) compute_forces(tick);
  FOR_ACTIVE(each, tick) {
    memcpy(each->VelPred, each->Vel, sizeof each->Vel), each->EnergyPred = each->Energy;
    const double longest = COURANT * each->Hsml / (each->SignalSpeed + 1);
    for (each->Step = FULL_STEP; each->Step > 1 && (each->Step * TICK > longest || tick % each->Step);)
      each->Step /= 2;
    kick(each);
  }
  share_gas();
}

int advance(int tick) {
  int shortest = FULL_STEP;
  for (int i = 0; i < TotN[0]; i++) shortest = all[i].Step < shortest ? all[i].Step : shortest;
  const int ticks = shortest - tick % shortest;
  const float step = ticks * TICK;
  for (struct particle *each = all; each < all + TotN[0]; each++) {
    for (int axis = 0; axis < 3; axis++) {
      each->Pos[axis] = in_box(each->Pos[axis] + each->Vel[axis] * step);
      each->VelPred[axis] += each->Accel[axis] * step;
    }
    each->EnergyPred = fmaxf(each->EnergyPred + each->DtEnergy * step, each->EnergyPred / 2);
    each->Density *= 1 - each->DivVel * step;
  }
  compute_forces(tick += ticks);
  FOR_ACTIVE(each, tick) kick(each);
  return tick;
}

/* Towards the middle along x: fastest on the axis, and at rest on the box's faces. */
static double infall(const float *position, double spacing) {
  const double x = position[0] - BOX_SIZE / 2, turn = 2 * M_PI / BOX_SIZE;
  const double across = (1 - cos(turn * position[1])) * (1 - cos(turn * position[2])) / 4;
  return -INFALL * (0.45 + 0.55 * across) * tanh(2 * x / spacing) * (1 - pow(2 * x / BOX_SIZE, 4));
}

void create_gas(int per_side) {
  const double spacing = BOX_SIZE / per_side, hsml = 2.4 * spacing; /* about 58 neighbours */
  TotN[0] = (int64_t)per_side * per_side * per_side;
  cells = (int)(BOX_SIZE / hsml);
  all = calloc(TotN[0], sizeof *all);
  in_cells = malloc(TotN[0] * sizeof *in_cells);
  cell_start = malloc((cells * cells * cells + 1) * sizeof(int));
  for (int i = 0; i < TotN[0]; i++) {
    all[i] = (struct particle){.ID = i + 1, .Mass = DENSITY * pow(spacing, 3), .Hsml = hsml,
                               .Energy = ENERGY, .EnergyPred = ENERGY, .Step = FULL_STEP};
    for (int axis = 0, cell = i; axis < 3; axis++, cell /= per_side)
      all[i].Pos[axis] = (cell % per_side + 0.4 + 0.2 * noise(i, axis)) * spacing;
    all[i].Vel[0] = all[i].VelPred[0] = infall(all[i].Pos, spacing);
  }
  Gas = all + first_of_share(TotN[0], ThisTask);
  N_gas = (int)(first_of_share(TotN[0], ThisTask + 1) - first_of_share(TotN[0], ThisTask));
  const struct energies now = total_energies();
  first_energy = now.kinetic + now.thermal;
}

struct energies total_energies(void) {
  double sums[3] = {0, 0, 0};
  for (const struct particle *each = Gas; each < Gas + N_gas; each++) {
    sums[0] += (double)each->Mass * dot(each->Vel, each->Vel) / 2;
    sums[1] += (double)each->Mass * each->Energy;
    sums[2] += (double)each->Mass * each->CosmicRays;
  }
  MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return (struct energies){sums[0], sums[1], sums[2], first_energy};
}
