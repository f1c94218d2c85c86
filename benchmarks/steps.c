/* Times a refresh, and virgo_classify on active particles. steps.py writes the input, and reads this.
 *
 *   steps GAS.raw MODEL SETTINGS TIME LATER_TIME BOX COUNT...
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <virgo_inline.h>

typedef struct {
  uint64_t id;
  double position[3];
  float smoothing_length, velocity[3], density, internal_energy, mass;
  float velocity_divergence, velocity_curl, entropy_rate, shock_id, mach, efficiency, padding;
} particle;

enum { CALLS = 2000, PARTICLES = 4000000 }; /* for each figure, at most */

#define FIELD(member, type) ((virgo_field){&from->member, sizeof *from, type})
#define REAL(member) .member = FIELD(member, VIRGO_FLOAT32)

static virgo_gas describe(particle *from, int64_t count) {
  return (virgo_gas){.count = count, .id = FIELD(id, VIRGO_UINT64), .position = FIELD(position, VIRGO_FLOAT64),
                     REAL(smoothing_length), REAL(velocity), REAL(density), REAL(internal_energy), REAL(mass),
                     REAL(velocity_divergence), REAL(velocity_curl), REAL(entropy_rate)};
}

static void check(int status) {
  if (status) fprintf(stderr, "%s\n", virgo_error()), exit(1);
}

/* As a host would, copy each step's active particles to one buffer. Returns CPU seconds per call. */
static double time_steps(const particle *all, int64_t total, int64_t count, double time, int with_ids) {
  particle *from = malloc(count * sizeof *from);
  const virgo_gas gas = describe(from, count);
  virgo_labels labels = {REAL(mach), .proton_efficiency = FIELD(efficiency, VIRGO_FLOAT32)};
  if (with_ids) labels.shock_id = FIELD(shock_id, VIRGO_FLOAT32);
  const int64_t calls = PARTICLES / count < CALLS ? PARTICLES / count + 1 : CALLS;
  double seconds = 0;
  for (int64_t call = -1; call < calls; call++) { /* the first loads kernels */
    const int64_t first = call < 0 ? 0 : (total - count) * call / calls;
    for (int64_t row = 0; row < count; row++) from[row] = all[first + row];
    const clock_t started = clock();
    check(virgo_classify(time, &gas, &labels));
    seconds += (call >= 0) * (double)(clock() - started) / CLOCKS_PER_SEC;
  }
  free(from);
  return seconds / calls;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  FILE *file = fopen(argv[1], "rb");
  fseek(file, 0, SEEK_END);
  const int64_t total = ftell(file) / sizeof(particle);
  rewind(file);
  particle *all = malloc(total * sizeof *all);
  const virgo_gas gas = describe(all, fread(all, sizeof *all, total, file));
  const double box = atof(argv[6]);
  check(virgo_init(MPI_COMM_WORLD, &(virgo_setup){.model = argv[2], .settings = argv[3], .box_size = {box, box, box}}));
  check(virgo_refresh(atof(argv[4]), &gas, NULL)); /* which loads kernels */
  const clock_t started = clock();
  check(virgo_refresh(atof(argv[4]), &gas, NULL));
  printf("%g\n", (double)(clock() - started) / CLOCKS_PER_SEC);
  if (argc > 7) time_steps(all, total, total, atof(argv[5]), 1);
  for (int word = 7; word < argc; word++)
    for (int with_ids = 0; with_ids < 2; with_ids++)
      printf("%g\n", time_steps(all, total, atol(argv[word]), atof(argv[5]), with_ids));
  virgo_finalize();
  return MPI_Finalize();
}
