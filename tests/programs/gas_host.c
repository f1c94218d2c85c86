/* A host without a shock finder. It reads COUNT particles from the file "gas", and prints the
 * highest downstream temperature. */
#include <stdio.h>
#include <stdlib.h>
#include <virgo_inline.h>

typedef struct {
  double x[3], v[3], h, density, energy, mass;
  int id;
  float temperature;
} particle;
#define FIELD(member, type) ((virgo_field){&gas[0].member, sizeof gas[0], type})

int main(int argc, char **argv) {
  int rank, size, count = 0;
  float hottest = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int total = atoi(argv[1]);
  particle *gas = calloc(total + 1, sizeof *gas);
  FILE *file = fopen("gas", "rb");
  for (int id = 0; fread(&gas[count], sizeof(double), 10, file); id++) {
    gas[count].id = id;
    count += id * size / total == rank;
  }
  const virgo_setup setup = {.run = "hooks", .box_size = {0, atof(argv[2]), atof(argv[2])},
                             .units = {3.085678e21, 1.989e43, 1e5, 0.7, 0.3, 0.7, 0, 1}};
  const virgo_gas in = {.count = count, .id = FIELD(id, VIRGO_INT32),
                        .position = FIELD(x, VIRGO_FLOAT64), .velocity = FIELD(v, VIRGO_FLOAT64),
                        .smoothing_length = FIELD(h, VIRGO_FLOAT64),
                        .density = FIELD(density, VIRGO_FLOAT64),
                        .internal_energy = FIELD(energy, VIRGO_FLOAT64),
                        .mass = FIELD(mass, VIRGO_FLOAT64)};
  int failed = virgo_init(MPI_COMM_WORLD, &setup);
  virgo_also_write(&(virgo_jump){.downstream_temperature = FIELD(temperature, VIRGO_FLOAT32)});
  failed = failed || virgo_output_fronts(0, 0.5, &in, NULL);
  if (failed) fprintf(stderr, "%s\n", virgo_error());
  for (int i = 0; i < count; i++) hottest = gas[i].temperature > hottest ? gas[i].temperature : hottest;
  MPI_Allreduce(MPI_IN_PLACE, &hottest, 1, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
  if (!rank) printf("%.9g\n", hottest);
  virgo_finalize();
  MPI_Finalize();
  return failed;
}
