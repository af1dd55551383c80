#include "agent/python/config_binding.h"

#include <array>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "agent/python/config_stack.h"
#include "agent/python/option_values.h"
#include "proto/model/option_sources.h"
#include "proto/model/settings.h"

namespace frametap::python {
namespace {

using cpython::Ref;
using SharedSettings = std::shared_ptr<const Settings>;

// Settings are replaced, never changed, so a reader needs the lock only to copy a pointer. Nothing
// calls Python while holding it, so no fork can happen then.
std::mutex settings_mutex;

struct SettingsObject {
  PyObject base;
  SharedSettings settings;
};

PyTypeObject* settings_type = nullptr;

// Never destroyed: daemon threads may still capture while the process exits.
SharedSettings& ProcessSettings() {
  static auto* settings = new SharedSettings;
  return *settings;
}

SharedSettings& Slot(PyObject* self) { return reinterpret_cast<SettingsObject*>(self)->settings; }

SharedSettings Read(const SharedSettings& slot) {
  const std::scoped_lock lock(settings_mutex);
  return slot;
}

void Write(SharedSettings& slot, SharedSettings settings) {
  const std::scoped_lock lock(settings_mutex);
  slot = std::move(settings);
}

// Returns None, or raises the problem that `edit` returns.
template <class Edit>
PyObject* Change(PyObject* self, Edit edit) {
  Problem problem;
  {
    const std::scoped_lock lock(settings_mutex);
    auto changed = std::make_shared<Settings>(*Slot(self));
    problem = edit(*changed);
    if (!problem) Slot(self) = std::move(changed);
  }
  if (problem) return RaiseProblem(*problem);
  Py_RETURN_NONE;
}

const OptionSpec* Option(PyObject* name) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(name, &size);
  if (bytes == nullptr) return nullptr;
  const std::string_view text(bytes, size);
  const OptionSpec* spec = FindOption(text);
  return spec != nullptr ? spec : RaiseProblem(UnknownOption(text));
}

PyObject* New(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  PyObject* self = type->tp_alloc(type, 0);
  if (self != nullptr) std::construct_at(&Slot(self), std::make_shared<Settings>());
  return self;
}

void Deallocate(PyObject* self) {
  const Ref type(reinterpret_cast<PyObject*>(Py_TYPE(self)));
  std::destroy_at(&Slot(self));
  Py_TYPE(self)->tp_free(self);
}

PyObject* Get(PyObject* self, PyObject* name) {
  const OptionSpec* spec = Option(name);
  return spec != nullptr ? OptionValue(*spec, Read(Slot(self))->options()).release() : nullptr;
}

PyObject* IsSet(PyObject* self, PyObject* name) {
  const OptionSpec* spec = Option(name);
  return spec != nullptr ? PyBool_FromLong(Read(Slot(self))->IsSet(*spec) ? 1 : 0) : nullptr;
}

PyObject* Discard(PyObject* self, PyObject* name) {
  const OptionSpec* spec = Option(name);
  if (spec == nullptr) return nullptr;
  return Change(self, [&](Settings& settings) {
    settings.Discard(*spec);
    return Problem();
  });
}

PyObject* Set(PyObject* self, PyObject* arguments) {
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  if (PyArg_ParseTuple(arguments, "UO", &name, &value) == 0) return nullptr;
  if (value == Py_None) return Discard(self, name);
  const OptionSpec* spec = Option(name);
  const std::optional<Strings> items = spec != nullptr ? OptionItems(*spec, value) : std::nullopt;
  if (!items) return nullptr;
  return Change(self, [&](Settings& settings) { return settings.Set(*spec, *items, "Python"); });
}

PyObject* MangleSet(PyObject* self, PyObject* /*unused*/) {
  return HostText(Read(Slot(self))->Mangle()).release();
}

PyObject* DemangleInto(PyObject* self, PyObject* arguments) {
  const char* text = nullptr;
  if (PyArg_ParseTuple(arguments, "s", &text) == 0) return nullptr;
  return Change(self, [&](Settings& settings) { return settings.Demangle(text, "Python"); });
}

PyObject* LoadOptions(PyObject* /*module*/, PyObject* arguments) {
  PyObject* given = nullptr;
  if (PyArg_ParseTuple(arguments, "O!", settings_type, &given) == 0) return nullptr;
  auto loaded = std::make_shared<Settings>();
  if (const Problem problem = LoadSettings(*Read(Slot(given)), *loaded)) {
    return RaiseProblem(*problem);
  }
  PyObject* result = New(settings_type, nullptr, nullptr);
  if (result != nullptr) Slot(result) = std::move(loaded);
  return result;
}

PyObject* AdoptOptions(PyObject* /*module*/, PyObject* arguments) {
  PyObject* given = nullptr;
  PyObject* loaded = nullptr;
  PyObject* package = nullptr;
  if (PyArg_ParseTuple(arguments, "O!O!O&", settings_type, &given, settings_type, &loaded,
                       PyUnicode_FSConverter, &package) == 0) {
    return nullptr;
  }
  const std::string folder = PyBytes_AS_STRING(Ref(package).get());
  const SharedSettings settings = Read(Slot(loaded));
  Write(ProcessSettings(), settings);
  Ref changes(PyDict_New());
  if (!changes) return nullptr;
  for (const auto& [name, value] : ChildVariables(*Read(Slot(given)), *settings, folder)) {
    const Ref text = value ? HostText(*value) : Ref(cpython::NewRef(Py_None));
    if (!text || PyDict_SetItemString(changes.get(), name.c_str(), text.get()) < 0) return nullptr;
  }
  return changes.release();
}

PyObject* DescribeOptions(PyObject* /*module*/, PyObject* /*unused*/) {
  Ref rows(PyList_New(0));
  if (!rows) return nullptr;
  for (const OptionSpec& spec : AllOptions()) {
    const Ref row(Py_BuildValue("sssss", std::string(spec.name).c_str(),
                                std::string(spec.doc).c_str(), spec.Flag().c_str(),
                                spec.Expected().c_str(), spec.Text(Options()).c_str()));
    if (!row || PyList_Append(rows.get(), row.get()) < 0) return nullptr;
  }
  return rows.release();
}

// Lowest first. Empty, with an exception set, on failure.
std::vector<SharedSettings> Layers() {
  SharedSettings process = Read(ProcessSettings());
  if (!process) {
    auto loaded = std::make_shared<Settings>();
    if (const Problem problem = LoadSettings({}, *loaded)) {
      RaiseProblem(*problem);
      return {};
    }
    const std::scoped_lock lock(settings_mutex);
    if (!ProcessSettings()) ProcessSettings() = std::move(loaded);
    process = ProcessSettings();
  }
  const Ref stack = EnteredConfigs();
  if (!stack) return {};
  std::vector<SharedSettings> layers = {std::move(process)};
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(stack.get()); ++i) {
    PyObject* config = PyTuple_GET_ITEM(stack.get(), i);
    if (PyObject_TypeCheck(config, settings_type) != 0) layers.push_back(Read(Slot(config)));
  }
  return layers;
}

}  // namespace

std::shared_ptr<const Options> EffectiveOptions() {
  thread_local std::vector<SharedSettings> merged_layers;
  thread_local SharedSettings merged;
  std::vector<SharedSettings> layers = Layers();
  if (layers.empty()) return nullptr;
  if (layers.size() == 1) return {layers[0], &layers[0]->options()};
  if (layers != merged_layers) {
    auto settings = std::make_shared<Settings>();
    for (const SharedSettings& layer : layers) {
      if (const Problem problem = settings->Overlay(*layer)) return RaiseProblem(*problem);
    }
    merged = std::move(settings);
    merged_layers = std::move(layers);
  }
  return {merged, &merged->options()};
}

bool AddConfig(PyObject* module) {
  static std::array<PyMethodDef, 7> methods = {{
      {"_get", Get, METH_O, nullptr},
      {"_set", Set, METH_VARARGS, nullptr},
      {"_demangle", DemangleInto, METH_VARARGS, nullptr},
      {"is_set", IsSet, METH_O, "Whether the option was given a value, even its default."},
      {"discard", Discard, METH_O, "Makes the option unset."},
      {"get_mangle_string", MangleSet, METH_NOARGS,
       "The set options, as text that is safe in a URL or a variable."},
      {},
  }};
  static std::array<PyType_Slot, 4> slots = {{
      {Py_tp_new, reinterpret_cast<void*>(New)},
      {Py_tp_dealloc, reinterpret_cast<void*>(Deallocate)},
      {Py_tp_methods, methods.data()},
      {},
  }};
  static PyType_Spec spec = {"frametap._native._agent.Settings", sizeof(SettingsObject), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  static std::array<PyMethodDef, 4> functions = {{
      {"load_options", LoadOptions, METH_VARARGS, nullptr},
      {"adopt_options", AdoptOptions, METH_VARARGS, nullptr},
      {"describe_options", DescribeOptions, METH_NOARGS, nullptr},
      {},
  }};
  if (settings_type == nullptr) {
    settings_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  }
  return settings_type != nullptr && PyModule_AddType(module, settings_type) == 0 &&
         PyModule_AddFunctions(module, functions.data()) == 0 && AddConfigStack(module);
}

}  // namespace frametap::python
