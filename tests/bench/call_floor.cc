// The least that recording a call can cost: two clock readings and two stores, through the fastest
// mechanism that sees every call on this Python.
#include "agent/cpython/evaluator.h"
#include "agent/cpython/monitoring.h"

#include <array>

#include "agent/buffer/clock.h"

namespace frametap {
namespace {

std::array<volatile uint64_t, 1 << 16> words;
uint16_t next_word = 0;

void Stamp() { words[next_word++] = buffer::Ticks(); }

PyObject* Evaluate(PyThreadState* thread, cpython::Frame* frame, int throwing) {
  Stamp();
  PyObject* result = cpython::kDefaultEvaluator(thread, frame, throwing);
  Stamp();
  return result;
}

PyObject* OnEvent(PyObject* /*self*/, PyObject* const* /*arguments*/, size_t /*count*/,
                  PyObject* /*keywords*/) {
  Stamp();
  return cpython::Continue();
}

PyObject* Install(PyObject* /*self*/, PyObject* /*unused*/) {
  using cpython::kPyResume, cpython::kPyReturn, cpython::kPyStart, cpython::kPyYield;
  if (cpython::kEvaluatorSeesEveryCall) {
    cpython::InstallEvaluator(Evaluate);
  } else if (cpython::MonitoringTool tool;
             !tool.Claim({{kPyStart, OnEvent},
                          {kPyResume, OnEvent},
                          {kPyReturn, OnEvent},
                          {kPyYield, OnEvent}}) ||
             !tool.SetEvents(kPyStart | kPyResume | kPyReturn | kPyYield)) {
    return PyErr_Format(PyExc_RuntimeError, "sys.monitoring is not available");
  }
  Py_RETURN_NONE;
}

}  // namespace
}  // namespace frametap

// NOLINTNEXTLINE(readability-identifier-naming): CPython names it.
PyMODINIT_FUNC PyInit_call_floor() {
  static std::array<PyMethodDef, 2> functions = {{{"install", frametap::Install, METH_NOARGS}}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "call_floor", nullptr, -1,
                                   functions.data()};
  PyObject* module = PyModule_Create(&definition);
  if (module != nullptr) frametap::cpython::DeclareThreadSafe(module);
  return module;
}
