#include "agent/cpython/evaluator.h"

#include <vector>

namespace frametap::cpython {

#if PY_MINOR_VERSION == 11

namespace {

// Returns whether the function needed it.
bool Expose(PyObject* object) {
  // CPython counts up from 1, and gives up at the top.
  static uint32_t next_version = UINT32_MAX;
  if (object == nullptr || !PyFunction_Check(object)) return false;
  uint32_t& version = reinterpret_cast<PyFunctionObject*>(object)->func_version;
  if (version > UINT16_MAX) return false;
  version = --next_version;
  return true;
}

PyObject* SubscriptName() {
  static PyObject* const name = PyUnicode_InternFromString("__getitem__");
  return name;
}

}  // namespace

bool EvaluatorMissesSubscripts() { return Py_Version < 0x030B0700; }

bool ExposeAllSubscripts() {
  bool bypassed = false;
  std::vector<PyTypeObject*> types = {&PyBaseObject_Type};
  while (!types.empty()) {
    PyTypeObject* type = types.back();
    types.pop_back();
    if (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE)) {
      PyObject* subscript = _PyType_Lookup(type, SubscriptName());
      const PyObject* cached = reinterpret_cast<PyHeapTypeObject*>(type)->_spec_cache.getitem;
      if (Expose(subscript) && cached == subscript) bypassed = true;
    }
    PyObject* weak = nullptr;
    for (Py_ssize_t at = 0;
         type->tp_subclasses != nullptr && PyDict_Next(type->tp_subclasses, &at, nullptr, &weak);) {
      auto* subclass = reinterpret_cast<PyTypeObject*>(PyWeakref_GET_OBJECT(weak));
      // A class with several bases is reached through one of them.
      if (PyType_Check(subclass) && subclass->tp_base == type) types.push_back(subclass);
    }
  }
  return bypassed;
}

void ExposeSubscriptOf(const Frame* frame) {
  if (frame->f_locals == nullptr || !PyDict_Check(frame->f_locals)) return;
  Expose(PyDict_GetItem(frame->f_locals, SubscriptName()));
}

#else

bool EvaluatorMissesSubscripts() { return false; }
bool ExposeAllSubscripts() { return false; }
void ExposeSubscriptOf(const Frame* /*frame*/) {}

#endif

}  // namespace frametap::cpython
