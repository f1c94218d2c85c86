/* An example host: the main loop of a Gadget-like code, with the calls to virgo_inline.
 *
 *   host --snapshots DIR --outputs 1     write a snapshot to train on
 *   host --model MODEL --run RUN         run with the hooks, and inject cosmic rays
 */
#include <getopt.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <virgo_inline.h>

#include "simulation.h"

#define FIRST_OUTPUT (14 * FULL_STEP)
#define BETWEEN_OUTPUTS (2 * FULL_STEP)

static const virgo_units units = {
    .length_in_cm = 3.085678e21, .mass_in_g = 1.989e43, .velocity_in_cm_per_s = 1e5, .hubble = 1, .comoving = -1};

#define FIELD(array, member, type) ((virgo_field){&array[0].member, sizeof array[0], type})
#define REAL(array, member) FIELD(array, member, VIRGO_FLOAT32)

static virgo_gas describe_gas(struct particle *gas, int count) {
  return (virgo_gas){
      .count = count,
      .id = FIELD(gas, ID, VIRGO_UINT64),
      .position = REAL(gas, Pos),
      .smoothing_length = REAL(gas, Hsml),
      .velocity = REAL(gas, Vel),
      .density = REAL(gas, Density),
      .internal_energy = REAL(gas, Energy),
      .mass = REAL(gas, Mass),
      /* These three are for the model. */
      .velocity_divergence = REAL(gas, DivVel),
      .velocity_curl = REAL(gas, CurlVel),
      .entropy_rate = REAL(gas, DtEntropy),
  };
}

/* This host has no halo finder, so it gives positions in place of group numbers. */
static int output_halos(int number, double time) {
  struct particle *all = malloc((N_gas + N_dark + 1) * sizeof *all);
  for (int i = 0; i < N_gas + N_dark; i++) all[i] = i < N_gas ? Gas[i] : Dark[i - N_gas];
  const virgo_members members = {.count = N_gas + N_dark, .id = FIELD(all, ID, VIRGO_UINT64),
                                 .type = FIELD(all, Type, VIRGO_INT32), .position = REAL(all, Pos),
                                 .velocity = REAL(all, Vel), .mass = REAL(all, Mass)};
  const int status = virgo_output_halos(number, time, &members);
  free(all);
  return status;
}

/* A failure costs labels, never the run. */
static int succeeded(int status, int collective) {
  if (status && (ThisTask == 0 || !collective))
    fprintf(stderr, "host: status %d: %s; going on\n", status, virgo_error());
  return status == VIRGO_OK;
}

/* Label the active gas, and give the cosmic rays their share of the heat of its last step. */
static void inject_cosmic_rays(int tick, int may_refresh) {
  struct particle *active = malloc((N_gas + 1) * sizeof *active);
  float *efficiency = calloc(N_gas + 1, sizeof(float)); /* a failed call leaves these at 0 */
  int count = 0;
  for (int i = 0; i < N_gas; i++)
    if (is_active(&Gas[i], tick)) active[count++] = Gas[i];

  const virgo_gas gas = describe_gas(active, count);
  const virgo_labels labels = {.proton_efficiency = {efficiency, 0, VIRGO_FLOAT32}};
  if (may_refresh && virgo_refresh_is_due(tick * TICK))
    succeeded(virgo_refresh(tick * TICK, &gas, &labels), 1);
  else
    succeeded(virgo_classify(tick * TICK, &gas, &labels), 0);

  for (int i = 0, row = 0; i < N_gas; i++)
    if (is_active(&Gas[i], tick)) {
      const float taken = efficiency[row++] * Gas[i].Heating * Gas[i].Step * TICK;
      Gas[i].CosmicRays += taken, Gas[i].Energy -= taken;
    }
  free(active), free(efficiency);
}

static void print_energies(int number, double time) {
  const struct energies now = total_energies();
  const double erg = units.mass_in_g * pow(units.velocity_in_cm_per_s, 2);
  const double total = now.kinetic + now.thermal + now.cosmic_rays;
  if (ThisTask == 0)
    printf("Output %d, time %g: kinetic %.4g, thermal %.4g and cosmic rays %.4g erg; the total is off by %.2g erg, %.3f%%\n",
           number, time, now.kinetic * erg, now.thermal * erg, now.cosmic_rays * erg, (total - now.first_total) * erg,
           100 * (total / now.first_total - 1));
  fflush(stdout);
}

int main(int argc, char **argv) {
  static const struct option options[] = {
      {"model", 1, 0, 'm'},   {"run", 1, 0, 'r'},  {"settings", 1, 0, 's'},     {"snapshots", 1, 0, 'd'},
      {"outputs", 1, 0, 'n'}, {"side", 1, 0, 'p'}, {"no-injection", 0, 0, 'i'}, {0, 0, 0, 0}};
  virgo_setup setup = {.box_size = {BOX_SIZE, BOX_SIZE, BOX_SIZE}, .units = units};
  const char *snapshots = NULL;
  int outputs = 6, per_side = 36, injects = 1, failed = 0;
  for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
    if (option == 'm') setup.model = optarg;
    if (option == 'r') setup.run = optarg;
    if (option == 's') setup.settings = optarg;
    if (option == 'd') snapshots = optarg;
    if (option == 'n') outputs = atoi(optarg);
    if (option == 'p') per_side = atoi(optarg);
    if (option == 'i') injects = 0;
    if (option == '?') return 2;
  }
  if ((!setup.run && !snapshots) || per_side < 16 || per_side > 64) {
    fputs("usage: host [--run RUN [--model MODEL] [--settings FILE] [--no-injection]] [--snapshots DIR]\n"
          "            [--outputs N] [--side PARTICLES, 16 to 64]\n", stderr);
    return 2;
  }

  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &ThisTask);
  MPI_Comm_size(MPI_COMM_WORLD, &NTask);
  create_gas(per_side);
  create_dark_matter();
  const int hooked = setup.run && succeeded(virgo_init(MPI_COMM_WORLD, &setup), 1);

  for (int tick = 0, number = 0; number < outputs;) {
    begin_steps(tick);
    tick = advance(tick);
    const double time = tick * TICK;
    const int is_output = tick == FIRST_OUTPUT + number * BETWEEN_OUTPUTS;
    /* Only on a full step is all gas at one time. An output is a refresh itself. */
    if (hooked && injects) inject_cosmic_rays(tick, tick % FULL_STEP == 0 && !is_output);
    if (!is_output) continue;

    move_dark_matter(time);
    const virgo_gas gas = describe_gas(Gas, N_gas);
    if (hooked) succeeded(virgo_output_fronts(number, time, &gas, NULL), 1);
    if (hooked) succeeded(output_halos(number, time), 1);
    if (snapshots && write_snapshot(snapshots, number, time)) {
      fprintf(stderr, "host: cannot write a snapshot in %s\n", snapshots);
      failed = 1;
    }
    print_energies(number++, time);
  }

  if (hooked) succeeded(virgo_finalize(), 1);
  MPI_Finalize();
  return failed;
}
