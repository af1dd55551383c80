#include "agent/python/config_stack.h"

#include <array>

namespace frametap::python {
namespace {

using cpython::Ref;

// A context variable, so that each task has its own. It holds (thread, stack), because a thread can
// start with a copy of another's context: on free-threaded builds, every thread does.
PyObject* entered = nullptr;

unsigned long long CurrentThread() { return PyThreadState_GetID(PyThreadState_Get()); }

PyObject* GetEntered(PyObject* /*module*/, PyObject* /*unused*/) {
  return EnteredConfigs().release();
}

PyObject* SetEntered(PyObject* /*module*/, PyObject* arguments) {
  PyObject* stack = nullptr;
  if (PyArg_ParseTuple(arguments, "O!", &PyTuple_Type, &stack) == 0) return nullptr;
  const Ref value(Py_BuildValue("KO", CurrentThread(), stack));
  if (!value || !Ref(PyContextVar_Set(entered, value.get()))) return nullptr;
  Py_RETURN_NONE;
}

}  // namespace

Ref EnteredConfigs() {
  PyObject* found = nullptr;
  if (PyContextVar_Get(entered, nullptr, &found) < 0) return nullptr;
  const Ref value(found);
  // The application can reach the variable through copy_context().
  const bool is_ours = value && PyTuple_CheckExact(found) && PyTuple_GET_SIZE(found) == 2 &&
                       PyLong_CheckExact(PyTuple_GET_ITEM(found, 0)) &&
                       PyTuple_Check(PyTuple_GET_ITEM(found, 1));
  if (is_ours && PyLong_AsUnsignedLongLongMask(PyTuple_GET_ITEM(found, 0)) == CurrentThread()) {
    return Ref(cpython::NewRef(PyTuple_GET_ITEM(found, 1)));
  }
  return Ref(PyTuple_New(0));
}

bool AddConfigStack(PyObject* module) {
  static std::array<PyMethodDef, 3> functions = {{
      {"entered_configs", GetEntered, METH_NOARGS, nullptr},
      {"set_entered_configs", SetEntered, METH_VARARGS, nullptr},
      {},
  }};
  if (entered == nullptr) entered = PyContextVar_New("frametap.ConfigStack", nullptr);
  return entered != nullptr && PyModule_AddFunctions(module, functions.data()) == 0;
}

}  // namespace frametap::python
