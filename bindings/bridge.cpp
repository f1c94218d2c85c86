// Starts the interpreter and carries calls to virgo_inline/hooks.py. Arguments are checked there,
// where a bad one on one rank can be reported to all.
#include <pybind11/pybind11.h>

#include <unistd.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "bridge.h"

namespace py = pybind11;
using namespace py::literals;

namespace {

void check(PyStatus status) {
  if (PyStatus_Exception(status))
    throw std::runtime_error(status.err_msg ? status.err_msg : "it exited");
}

void start_interpreter(const char *python) {
  static bool tried = false;
  if (Py_IsInitialized()) return;
  if (access(python, X_OK)) throw std::runtime_error("no such program");
  if (tried) throw std::runtime_error("it failed to start earlier");
  tried = true;

  PyPreConfig early;
  PyPreConfig_InitPythonConfig(&early);
  early.configure_locale = 0;
  early.utf8_mode = 1;
  check(Py_PreInitialize(&early));

  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  config.install_signal_handlers = 0;
  config.configure_c_stdio = 0;
  config.parse_argv = 0;
  config.safe_path = 1;
  // The executable's path, with its symbolic link unresolved, selects the virtual environment.
  PyStatus status = PyConfig_SetBytesString(&config, &config.executable, python);
  if (!PyStatus_Exception(status)) status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  check(status);
  PyEval_SaveThread();  // later calls may come from another thread
}

py::bytes text(const char *value) { return py::bytes(value ? value : ""); }

// Consecutive fields as triples of int64, which Python names by its own tables.
py::bytes describe(const virgo_field *fields, size_t bytes) {
  std::vector<int64_t> numbers;
  for (const virgo_field *each = fields; each < fields + bytes / sizeof *fields; each++)
    numbers.insert(numbers.end(), {reinterpret_cast<std::intptr_t>(each->data), each->stride, each->type});
  return py::bytes(reinterpret_cast<const char *>(numbers.data()), numbers.size() * sizeof(int64_t));
}

#define VALUE(name) py::arg(#name) = given.name

py::dict describe(const virgo_units &given) {
  return py::dict(VALUE(length_in_cm), VALUE(mass_in_g), VALUE(velocity_in_cm_per_s), VALUE(hubble),
                  VALUE(omega_matter), VALUE(omega_lambda), VALUE(omega_baryon), VALUE(comoving));
}

py::dict describe(const virgo_setup &given) {
  return py::dict("model"_a = text(given.model), "run"_a = text(given.run),
                  "settings"_a = text(given.settings), "units"_a = describe(given.units),
                  "box_size"_a = py::make_tuple(given.box_size[0], given.box_size[1], given.box_size[2]));
}

// A null pointer stands for a struct that is left at zero.
template <typename Struct>
Struct or_zero(const Struct *given) {
  return given ? *given : Struct{};
}

py::tuple describe(const virgo_gas &gas, const virgo_labels &labels, const virgo_jump &jump) {
  return py::make_tuple(gas.count, describe(&gas.id, sizeof gas - offsetof(virgo_gas, id)),
                        describe(&labels.shock_id, sizeof labels) + describe(&jump.shock_speed, sizeof jump));
}

py::tuple describe(const virgo_members &given) {
  const size_t before = offsetof(virgo_members, first_group) - offsetof(virgo_members, id);
  const size_t after = sizeof given - offsetof(virgo_members, velocity);
  return py::make_tuple(given.count, describe(&given.id, before) + describe(&given.velocity, after),
                        given.first_group, given.no_group);
}

py::tuple arguments(const virgo_request &request) {
  const std::string name = request.name;
  if (name == "stop" || name == "needs_refresh") return py::tuple();
  if (name == "refresh_is_due") return py::make_tuple(request.time);
  if (name == "load_model") return py::make_tuple(text(request.path));
  if (name == "save_state" || name == "load_state") return py::make_tuple(text(request.path), request.time);
  if (name == "start") return py::make_tuple(request.number, describe(or_zero(request.setup)));
  if (name == "output_halos")
    return py::make_tuple(request.number, request.time, describe(or_zero(request.members)));
  const py::tuple gas = describe(or_zero(request.gas), or_zero(request.labels), or_zero(request.jump));
  if (name == "output_fronts") return py::make_tuple(request.number, request.time, gas);
  return py::make_tuple(request.time, gas);
}

int forward(const virgo_request &request, bool loading, char *message) {
  py::gil_scoped_acquire lock;
  try {
    py::module_ hooks = py::module_::import("virgo_inline.hooks");
    if (loading) return VIRGO_OK;
    py::tuple result = hooks.attr("call")(request.name, *arguments(request));
    std::snprintf(message, VIRGO_MESSAGE_SIZE, "%s", result[1].cast<std::string>().c_str());
    if (request.answer) *request.answer = result[2].cast<int>();
    return result[0].cast<int>();
  } catch (const py::error_already_set &error) {
    throw std::runtime_error(py::repr(error.value()));  // the cause, without the traceback
  }
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int virgo_bridge(const virgo_request *request,
                                                                   char *message) {
  const bool loading = std::string("load") == request->name;
  try {
    if (loading) start_interpreter(request->path);
    return forward(*request, loading, message);
  } catch (const std::exception &error) {
    std::snprintf(message, VIRGO_MESSAGE_SIZE, "%s: %s", loading ? request->path : request->name,
                  error.what());
  } catch (...) {
    std::snprintf(message, VIRGO_MESSAGE_SIZE, "%s: unknown C++ exception", request->name);
  }
  return loading ? VIRGO_NO_PYTHON : VIRGO_UNEXPECTED;
}
