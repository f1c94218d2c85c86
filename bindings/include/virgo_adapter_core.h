/* What the adapters share. One source file includes this, and then defines the host_ functions.
 * It only reads the host's structs, and is C as well as C++. */
#ifndef VIRGO_ADAPTER_CORE_H
#define VIRGO_ADAPTER_CORE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <virgo_adapter.h>
#include <virgo_inline.h>

/* One gas particle as the host's snapshot would have it, so that both give the same results. */
typedef struct {
  double position[3];
  float smoothing_length, velocity[3], density, internal_energy, mass;
  float velocity_divergence, velocity_curl, entropy_rate, star_formation_rate, magnetic_field[3];
  float mach, normal[3], shock_speed, upstream_density, obliquity;
  int index;
  virgo_particle labels;
} virgo_record;

/* The members that only some builds fill. */
enum { HAS_RATES = 1, HAS_FINDER = 2, HAS_OBLIQUITY = 4, HAS_FIELD = 8, HAS_STARS = 16 };

static int host_has(void);
static double host_time(void);
static int host_gas_slots(void);
static int host_is_gas(int index);
static uint64_t host_id(int index);
static void host_copy(int index, virgo_record *record);
static int host_next_active(int *cursor); /* an index, then -1; the cursor starts at -1 */
static int host_is_full_step(void);
static int host_output_follows(void);

/* Types follow from sizes, so every precision mode and ID width works. */
#define VIRGO_REAL(x) \
  (sizeof(x) == 4 ? VIRGO_FLOAT32 : sizeof(x) == 8 ? VIRGO_FLOAT64 : sizeof(x) > 8 ? VIRGO_LONG_DOUBLE : 0)
#define VIRGO_SIGNED(x) \
  (sizeof(x) == 1 ? VIRGO_INT8 : sizeof(x) == 2 ? VIRGO_INT16 : sizeof(x) == 4 ? VIRGO_INT32 : VIRGO_INT64)
#define VIRGO_UNSIGNED(x) (sizeof(x) == 4 ? VIRGO_UINT32 : VIRGO_UINT64)
#define VIRGO_FIELD(array, member, kind) \
  field_at(array ? &array[0].member : NULL, sizeof array[0], kind(array[0].member))

/* From the host's parameters, which have the same names in both codes. */
#define VIRGO_TAKE_UNITS(units, all)                                                           \
  do {                                                                                         \
    units.length_in_cm = all.UnitLength_in_cm, units.mass_in_g = all.UnitMass_in_g;            \
    units.velocity_in_cm_per_s = all.UnitVelocity_in_cm_per_s, units.hubble = all.HubbleParam; \
    units.comoving = all.ComovingIntegrationOn ? 1 : -1;                                       \
    if (all.ComovingIntegrationOn)                                                             \
      units.omega_matter = all.Omega0, units.omega_lambda = all.OmegaLambda,                   \
      units.omega_baryon = all.OmegaBaryon;                                                    \
  } while (0)

enum virgo_call { VIRGO_CLASSIFY, VIRGO_REFRESH, VIRGO_OUTPUT };
enum { STEP_RECORDS = 1 << 14, PATH_ROOM = 4096 };

static struct {
  MPI_Comm comm; /* SUBFIND swaps the host's communicator, and its ThisTask */
  int rank, is_running, slots, has_complained;
  char state[PATH_ROOM];
  double seconds, started;
  /* By the host's index. It is not from the host's allocator, which must be freed in order. */
  virgo_particle *labelled;
  virgo_record records[STEP_RECORDS];
} adapter;

static const virgo_particle no_shock = {0, -1, 0, 0, 0, 0, {0, 0, 0}, 0, 0, 0, 0};

static virgo_field field_at(void *data, int64_t stride, int type) {
  const virgo_field field = {data, stride, type};
  return field;
}

static int succeeded(int status, int is_collective) {
  /* A step's failure is likely to come again at each of thousands. */
  if (status && (is_collective ? adapter.rank == 0 : !adapter.has_complained++))
    fprintf(stderr, "virgo_inline: %s; the simulation goes on\n", virgo_error());
  return status == VIRGO_OK;
}

/* `setup` has the box and the units. */
static void start_adapter(MPI_Comm comm, virgo_setup setup, const char *output_folder, int is_restart) {
  char run[PATH_ROOM];
  snprintf(run, sizeof run, "%s/virgo", output_folder);
  snprintf(adapter.state, sizeof adapter.state, "%s/restartfiles/virgo", output_folder);
  setup.run = run;
  setup.model = getenv("VIRGO_MODEL");
  setup.settings = getenv("VIRGO_SETTINGS");
  adapter.started = MPI_Wtime();
  MPI_Comm_dup(comm, &adapter.comm);
  MPI_Comm_rank(adapter.comm, &adapter.rank);
  adapter.is_running = succeeded(virgo_init(adapter.comm, &setup), 1);
  if (!adapter.is_running) MPI_Comm_free(&adapter.comm);
  if (adapter.is_running && is_restart) succeeded(virgo_load_state(adapter.state, host_time()), 1);
  adapter.seconds = MPI_Wtime() - adapter.started;
}

static virgo_gas describe_records(virgo_record *records, int count) {
  virgo_gas gas;
  memset(&gas, 0, sizeof gas);
  gas.count = count;
  gas.id = VIRGO_FIELD(records, labels.id, VIRGO_UNSIGNED);
#define GIVE(name) gas.name = VIRGO_FIELD(records, name, VIRGO_REAL)
#define GIVE_VECTOR(name) gas.name = VIRGO_FIELD(records, name[0], VIRGO_REAL)
  GIVE_VECTOR(position), GIVE_VECTOR(velocity);
  GIVE(smoothing_length), GIVE(density), GIVE(internal_energy), GIVE(mass), GIVE(velocity_divergence);
  if (host_has() & HAS_RATES) GIVE(velocity_curl), GIVE(entropy_rate);
  if (host_has() & HAS_FINDER) GIVE(mach), GIVE_VECTOR(normal), GIVE(shock_speed), GIVE(upstream_density);
  if (host_has() & HAS_OBLIQUITY) GIVE(obliquity);
  if (host_has() & HAS_FIELD) GIVE_VECTOR(magnetic_field);
  if (host_has() & HAS_STARS) GIVE(star_formation_rate);
#undef GIVE
#undef GIVE_VECTOR
  return gas;
}

static void make_room_for_labels(void) {
  const int slots = host_gas_slots() + host_gas_slots() / 16;
  if (adapter.slots >= host_gas_slots()) return;
  virgo_particle *grown = (virgo_particle *)realloc(adapter.labelled, slots * sizeof *grown);
  if (!grown) return; /* the gas beyond is then in no shock */
  for (adapter.labelled = grown; adapter.slots < slots;) grown[adapter.slots++] = no_shock;
}

/* Without `records`, the fields are absent, which all ranks are then told of. */
static void label_records(enum virgo_call call, int number, virgo_record *records, int count) {
  const virgo_gas gas = describe_records(records, count);
  virgo_labels labels;
  virgo_jump jump;
  memset(&jump, 0, sizeof jump);
#define TAKE(name) VIRGO_FIELD(records, labels.name, VIRGO_REAL)
  labels.shock_id = VIRGO_FIELD(records, labels.shock_id, VIRGO_SIGNED);
  labels.confidence = TAKE(confidence), labels.mach = TAKE(mach), labels.normal = TAKE(normal[0]);
  labels.proton_efficiency = TAKE(proton_efficiency), labels.electron_efficiency = TAKE(electron_efficiency);
  jump.compression = TAKE(compression), jump.momentum_slope = TAKE(momentum_slope);
  jump.shock_speed = TAKE(shock_speed);
#undef TAKE
  virgo_also_write(&jump);
  succeeded(call == VIRGO_CLASSIFY  ? virgo_classify(host_time(), &gas, &labels)
            : call == VIRGO_REFRESH ? virgo_refresh(host_time(), &gas, &labels)
                                    : virgo_output_fronts(number, host_time(), &gas, &labels),
            call != VIRGO_CLASSIFY);
  make_room_for_labels();
  for (int row = 0; records && row < count; row++)
    if (records[row].index < adapter.slots) adapter.labelled[records[row].index] = records[row].labels;
}

static void copy_record(int index, virgo_record *record) {
  host_copy(index, record);
  record->index = index;
  record->labels = no_shock; /* which a failed call leaves */
  record->labels.id = host_id(index);
}

static void label_active_gas(void) {
  int count = 0;
  for (int cursor = -1, index; (index = host_next_active(&cursor)) >= 0;) {
    if (host_is_gas(index)) copy_record(index, &adapter.records[count++]);
    if (count == STEP_RECORDS) label_records(VIRGO_CLASSIFY, 0, adapter.records, count), count = 0;
  }
  if (count) label_records(VIRGO_CLASSIFY, 0, adapter.records, count);
}

static void label_all_gas(enum virgo_call call, int number) {
  virgo_record *records = (virgo_record *)malloc((host_gas_slots() + (size_t)1) * sizeof *records);
  int count = records ? 0 : host_gas_slots();
  for (int index = 0; records && index < host_gas_slots(); index++)
    if (host_is_gas(index)) copy_record(index, &records[count++]);
  label_records(call, number, records, count);
  free(records);
}

#define VIRGO_TIMED(work)                      \
  if (adapter.is_running) {                    \
    const double started = MPI_Wtime();        \
    work;                                      \
    adapter.seconds += MPI_Wtime() - started;  \
  }

static void step(void) {
  /* Only on a full step is all gas at one time. */
  const int may_refresh = host_is_full_step() && !host_output_follows();
  if (may_refresh && virgo_refresh_is_due(host_time()))
    label_all_gas(VIRGO_REFRESH, 0);
  else
    label_active_gas();
}

void virgo_adapter_step(void) { VIRGO_TIMED(step()) }

void virgo_adapter_output_fronts(int number) { VIRGO_TIMED(label_all_gas(VIRGO_OUTPUT, number)) }

void virgo_adapter_save_state(void) {
  VIRGO_TIMED(succeeded(virgo_save_state(adapter.state, host_time()), 1))
}

const virgo_particle *virgo_adapter_labels(int index) {
  const int is_current = index >= 0 && index < adapter.slots && host_is_gas(index) &&
                         adapter.labelled[index].id == host_id(index);
  return is_current ? &adapter.labelled[index] : &no_shock;
}

void virgo_adapter_stop(void) {
  if (!adapter.is_running) return;
  succeeded(virgo_finalize(), 1);
  MPI_Allreduce(MPI_IN_PLACE, &adapter.seconds, 1, MPI_DOUBLE, MPI_MAX, adapter.comm);
  if (adapter.rank == 0)
    fprintf(stderr, "virgo_inline: the hooks took %.1f s, %.1f%% of this job\n", adapter.seconds,
            100 * adapter.seconds / (MPI_Wtime() - adapter.started));
  MPI_Comm_free(&adapter.comm);
  free(adapter.labelled);
  adapter.labelled = NULL;
  adapter.is_running = adapter.slots = 0;
}

#endif
