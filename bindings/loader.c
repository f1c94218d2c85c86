/* The library that hosts link. It needs only libc, so a missing Python is a status, not a host
 * that cannot start. It also puts back whatever process state Python's libraries change. */
#define _GNU_SOURCE
#include "bridge.h"

#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIGNALS 32 /* the real-time ones belong to the thread library */

static char message[VIRGO_MESSAGE_SIZE];
static virgo_bridge_entry *bridge;
static int loaded, switched_off;

/* The host's sizes of the structs. One that does not tell them was compiled against release 0.1. */
static struct {
  size_t gas, jump, members, setup;
} sizes = {offsetof(virgo_gas, velocity), 0,
           offsetof(virgo_members, no_group) + sizeof(int64_t),
           offsetof(virgo_setup, units) + sizeof(virgo_units)};

void virgo_private_sizes(size_t gas, size_t jump, size_t members, size_t setup) {
  sizes.gas = gas, sizes.jump = jump, sizes.members = members, sizes.setup = setup;
}

/* A copy of the host's struct, in which the members that it does not know of are absent. */
static void *completed(void *copy, size_t size, const void *given, size_t given_size) {
  memset(copy, 0, size);
  return given ? memcpy(copy, given, given_size < size ? given_size : size) : NULL;
}

const char *virgo_error(void) { return message; }

int virgo_private_fail(int status, const char *cause) {
  snprintf(message, sizeof message, "%s", cause);
  return status;
}

/* The calls of each step skip what only an import or an output makes necessary. */
static int is_light(const char *name) {
  return !strcmp(name, "classify") || !strcmp(name, "needs_refresh") || !strcmp(name, "refresh_is_due");
}

static int call_bridge(virgo_request request) {
  /* PyTorch binds to the host's OpenMP runtime, if there is one, and sets its thread count. */
  static int (*get_threads)(void), (*trim)(size_t);
  static void (*set_threads)(int);
  if (!loaded) {
    get_threads = (int (*)(void))dlsym(RTLD_DEFAULT, "omp_get_max_threads");
    set_threads = (void (*)(int))dlsym(RTLD_DEFAULT, "omp_set_num_threads");
    trim = (int (*)(size_t))dlsym(RTLD_DEFAULT, "malloc_trim");
  }
  const int signals = is_light(request.name) ? 0 : SIGNALS;
  int threads = get_threads ? get_threads() : 0, status;
  char *locale = strdup(setlocale(LC_ALL, NULL));
  struct sigaction handlers[SIGNALS]; /* importing `signal` takes over a default SIGINT */
  fenv_t floating_point;              /* NumPy relies on masked traps and on rounding to nearest */

  for (int number = 1; number < signals; number++) sigaction(number, NULL, &handlers[number]);
  fegetenv(&floating_point);
  fesetenv(FE_DFL_ENV);
  message[0] = 0;
  status = bridge(&request, message);
  fesetenv(&floating_point);
  for (int number = 1; number < signals; number++) sigaction(number, &handlers[number], NULL);
  if (locale && strcmp(locale, setlocale(LC_ALL, NULL))) setlocale(LC_ALL, locale);
  free(locale);
  if (threads && set_threads) set_threads(threads);
  /* The C library would otherwise keep the peak of an output for the rest of the run. */
  if (trim && !is_light(request.name)) trim(0);
  return status;
}

static void fill(virgo_field field, int64_t count, int components, int value) {
#define CASE(code, kind)                                                                          \
  case code:                                                                                      \
    for (int64_t row = 0; row < count; row++)                                                     \
      memcpy((char *)field.data + row * (field.stride ? field.stride : components * (int64_t)sizeof(kind)), \
             (kind[]){value, value, value}, components * sizeof(kind));                           \
    break;
  switch (field.data ? field.type : 0) {
    CASE(VIRGO_FLOAT32, float) CASE(VIRGO_FLOAT64, double) CASE(VIRGO_LONG_DOUBLE, long double)
    CASE(VIRGO_INT8, int8_t) CASE(VIRGO_INT16, int16_t) CASE(VIRGO_INT32, int32_t) CASE(VIRGO_INT64, int64_t)
  }
}

/* Switched off, no gas is on a front, so that a host which injects by the labels injects nothing. */
static int label_nothing(const virgo_gas *gas, const virgo_labels *labels, const virgo_jump *jump) {
  if (gas && labels) {
    fill(labels->shock_id, gas->count, 1, -1);
    fill(labels->confidence, gas->count, 1, 0);
    fill(labels->proton_efficiency, gas->count, 1, 0);
    fill(labels->electron_efficiency, gas->count, 1, 0);
    fill(labels->mach, gas->count, 1, 0);
    fill(labels->normal, gas->count, 3, 0);
  }
  for (size_t at = 0; gas && jump && at < sizeof *jump; at += sizeof(virgo_field))
    fill(*(const virgo_field *)((const char *)jump + at), gas->count, 1, 0);
  return virgo_private_fail(VIRGO_OK, "");
}

static int call(virgo_request request) {
  virgo_gas gas;
  virgo_members members;
  virgo_setup setup;

  request.gas = completed(&gas, sizeof gas, request.gas, sizes.gas);
  request.members = completed(&members, sizeof members, request.members, sizes.members);
  request.setup = completed(&setup, sizeof setup, request.setup, sizes.setup);
  if (switched_off) return label_nothing(request.gas, request.labels, request.jump);
  if (!loaded)
    return virgo_private_fail(VIRGO_BAD_INPUT, "virgo_init has not been called, or has failed");
  return call_bridge(request);
}

int virgo_private_wants_off(void) {
  const char *value = getenv("VIRGO_INLINE_OFF");
  return value && *value && strcmp(value, "0");
}

void virgo_private_switch_off(int off) { switched_off = off; }

static const char *chosen(const char *variable, const char *compiled_in) {
  const char *value = getenv(variable);
  return value && *value ? value : compiled_in;
}

static int cannot_load(const char *what) {
  snprintf(message, sizeof message, "cannot load %s: %s", what, dlerror());
  return VIRGO_NO_PYTHON;
}

int virgo_private_load(const char *python, const char *libpython) {
  char path[VIRGO_MESSAGE_SIZE];
  Dl_info self;
  void *library;
  int status;

  if (loaded) return VIRGO_OK;
  python = chosen("VIRGO_PYTHON", python);
  libpython = chosen("VIRGO_LIBPYTHON", libpython);
  if (!*python || !*libpython)
    return virgo_private_fail(VIRGO_NO_PYTHON,
                              "which Python? Compile with `virgo-inline config --cflags`, or set "
                              "VIRGO_PYTHON and VIRGO_LIBPYTHON");
  /* Global, since extension modules expect Python's symbols to be in the process. */
  if (!dlopen(libpython, RTLD_NOW | RTLD_GLOBAL)) return cannot_load("Python");
  if (!dladdr(message, &self)) return cannot_load("the bridge");
  snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname),
           self.dli_fname, VIRGO_BRIDGE_FILE);
  library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  bridge = library ? (virgo_bridge_entry *)dlsym(library, "virgo_bridge") : NULL;
  if (!bridge) return cannot_load("the bridge");
  status = call_bridge((virgo_request){.name = "load", .path = python});
  loaded = status == VIRGO_OK;
  return status;
}

int virgo_private_start(int64_t fortran_comm, const virgo_setup *setup) {
  return call((virgo_request){.name = "start", .number = fortran_comm, .setup = setup});
}

static virgo_jump next_jump;

void virgo_also_write(const virgo_jump *jump) {
  completed(&next_jump, sizeof next_jump, jump, sizes.jump);
}

/* The host's pointers are good for one call only, even if that fails. */
static int label(virgo_request request) {
  const virgo_jump jump = next_jump;
  virgo_also_write(NULL);
  request.jump = &jump;
  return call(request);
}

int virgo_classify(double time, const virgo_gas *gas, const virgo_labels *labels) {
  return label((virgo_request){.name = "classify", .time = time, .gas = gas, .labels = labels});
}

int virgo_refresh(double time, const virgo_gas *gas, const virgo_labels *labels) {
  return label((virgo_request){.name = "refresh", .time = time, .gas = gas, .labels = labels});
}

int virgo_output_fronts(int number, double time, const virgo_gas *gas, const virgo_labels *labels) {
  return label((virgo_request){
      .name = "output_fronts", .number = number, .time = time, .gas = gas, .labels = labels});
}

int virgo_output_halos(int number, double time, const virgo_members *members) {
  return call(
      (virgo_request){.name = "output_halos", .number = number, .time = time, .members = members});
}

int virgo_needs_refresh(void) {
  int answer = 0;
  if (loaded) call((virgo_request){.name = "needs_refresh", .answer = &answer});
  return answer;
}

int virgo_refresh_is_due(double time) {
  int answer = 0;
  if (loaded) call((virgo_request){.name = "refresh_is_due", .time = time, .answer = &answer});
  return answer;
}

int virgo_save_state(const char *folder, double time) {
  return call((virgo_request){.name = "save_state", .path = folder, .time = time});
}

int virgo_load_state(const char *folder, double time) {
  return call((virgo_request){.name = "load_state", .path = folder, .time = time});
}

int virgo_load_model(const char *model) {
  return call((virgo_request){.name = "load_model", .path = model});
}

/* Python itself stays: NumPy and PyTorch cannot be imported by a second interpreter. */
int virgo_finalize(void) {
  return loaded ? call((virgo_request){.name = "stop"}) : virgo_private_fail(VIRGO_OK, "");
}
