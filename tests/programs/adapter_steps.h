/* Calls an adapter in its host's order. The host defines the four functions below.
 * test_adapter.py writes the gas of each step: a shock of Mach 3, as a snapshot would have it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <virgo_adapter.h>

#define CHECK(condition)                           \
  if (!(condition)) {                              \
    fprintf(stderr, "line %d failed\n", __LINE__); \
    MPI_Abort(MPI_COMM_WORLD, 1);                  \
  }
enum { MOST_GAS = 20000, DARK = 100, STEPS = 6, STAR = 7, SWALLOWED = 8 };

typedef struct { double id, position[3], velocity[3], hsml, density, energy, mass, is_in_shock; } row;

static void set_step(double time, int gas, int stride); /* every so many particles are active */
static void set_gas(int index, const row *from, double time);
static void set_dark(int index, int rank, int group, int is_in_subhalo);
static void shuffle_for_groups(void);

static void run_steps(int rank, int first) {
  static row rows[2 * MOST_GAS];
  for (int step = first; step < STEPS; step++) {
    char name[32];
    snprintf(name, sizeof name, "gas_%d.raw", step);
    FILE *file = fopen(name, "rb");
    const int count = fread(rows, sizeof *rows, 2 * MOST_GAS, file) / 2, stride = step % 3 == 1 ? 5 : 1;
    const double time = 0.5 + 0.0005 * step;
    const row *own = rows + rank * count;
    fclose(file);
    set_step(time, count, stride);
    for (int i = 0; i < count; i++) set_gas(i, &own[i], time);
    for (int i = 0; i < DARK; i++) set_dark(count + i, rank, i % 2, i >= 20);

    virgo_adapter_step();
    for (int i = 0; i < count; i += stride) {
      const virgo_particle *labels = virgo_adapter_labels(i);
      if (!own[i].is_in_shock || i == STAR || i == SWALLOWED) continue;
      CHECK(labels->shock_id == 0 && labels->normal[0] > 0.95 && labels->proton_efficiency > 0.003);
      CHECK(fabs(labels->compression - 3) < 0.2 && fabs(labels->momentum_slope - 4.5) < 0.2);
      CHECK(fabs(labels->shock_speed / time / 900 - 1) < 0.15);
    }
    CHECK(virgo_adapter_labels(STAR)->mach == 0 && virgo_adapter_labels(SWALLOWED)->mach == 0);
    if (step == 3) virgo_adapter_save_state();
    if (step % 3 < 2) continue;
    virgo_adapter_output_fronts(step / 3);
    shuffle_for_groups();
    for (int i = 0; i < count; i++) CHECK(virgo_adapter_labels(i)->shock_id == -1);
    virgo_adapter_output_halos(step / 3);
  }
  virgo_adapter_stop();
}
