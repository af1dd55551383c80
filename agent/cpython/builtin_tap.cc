#include "agent/cpython/builtin_tap.h"

#include <string_view>
#include <utility>

#include "agent/cpython/errors.h"

namespace frametap::cpython {

Ref LoadedAttribute(const char* module, const char* name) {
  PyObject* loaded = PyDict_GetItemString(PyImport_GetModuleDict(), module);
  if (loaded == nullptr || !PyModule_Check(loaded)) return nullptr;
  PyObject* value = PyDict_GetItemString(PyModule_GetDict(loaded), name);
  return Ref(value != nullptr ? NewRef(value) : nullptr);
}

void BuiltinTap::Install(const char* module, const char* name, int flags, void (*replacement)()) {
  if (function_ != nullptr) return;
  Ref function = LoadedAttribute(module, name);
  if (!function || !PyCFunction_CheckExact(function.get())) return;
  PyMethodDef* definition = reinterpret_cast<PyCFunctionObject*>(function.get())->m_ml;
  if (definition->ml_flags != flags || std::string_view(definition->ml_name) != name) return;
  function_ = function.release();
  original_ = definition;
  tapped_ = {name, reinterpret_cast<PyCFunction>(replacement), flags, definition->ml_doc};
  Use(&tapped_);
}

void BuiltinTap::Remove() {
  if (function_ == nullptr) return;
  Use(original_);
  Py_DECREF(std::exchange(function_, nullptr));
}

void BuiltinTap::Use(PyMethodDef* definition) {
  const SavedError saved;
  // This changes the function's hash, and `os` keeps `execve` in a set.
  const Ref set = LoadedAttribute("os", "supports_fd");
  const bool listed = set && PySet_Check(set.get()) && PySet_Discard(set.get(), function_) == 1;
  reinterpret_cast<PyCFunctionObject*>(function_)->m_ml = definition;
  if (listed) PySet_Add(set.get(), function_);
}

}  // namespace frametap::cpython
