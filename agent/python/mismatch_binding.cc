#include "agent/python/mismatch_binding.h"

#include <array>
#include <optional>
#include <vector>

#include "agent/python/capture_binding.h"
#include "agent/python/live_mismatch.h"
#include "agent/python/option_values.h"
#include "agent/python/path_binding.h"

namespace frametap::python {
namespace {

using cpython::Ref;

// Values that share parts can differ along exponentially many paths.
constexpr size_t kMaxMismatches = 1'000'000;

std::optional<std::vector<Mismatch>> Compare(PyObject* arguments, const char* name, size_t limit) {
  PyObject* a = nullptr;
  PyObject* b = nullptr;
  if (PyArg_UnpackTuple(arguments, name, 2, 2, &a, &b) == 0) return std::nullopt;
  const std::optional<Value> stored_a = CapturedValues(a);
  const std::optional<Value> stored_b = CapturedValues(b);
  if (stored_a && stored_b) return Diff(*stored_a, *stored_b, limit).mismatches;
  return DiffObjects(a, b, limit);
}

Ref Pair(const Mismatch& mismatch) {
  return Ref(Py_BuildValue("NN", WrapPath(mismatch.a).release(), WrapPath(mismatch.b).release()));
}

PyObject* FirstMismatch(PyObject* /*module*/, PyObject* arguments) {
  const auto found = Compare(arguments, "first_mismatch", 1);
  if (!found) return nullptr;
  return found->empty() ? cpython::NewRef(Py_None) : Pair(found->front()).release();
}

PyObject* AllMismatches(PyObject* /*module*/, PyObject* arguments) {
  const auto found = Compare(arguments, "diff", kMaxMismatches + 1);
  if (!found) return nullptr;
  if (found->size() > kMaxMismatches) {
    return RaiseProblem("the values differ in over 1,000,000 places; use first_mismatch");
  }
  Ref pairs(PyList_New(0));
  if (!pairs) return nullptr;
  for (const Mismatch& mismatch : *found) {
    const Ref pair = Pair(mismatch);
    if (!pair || PyList_Append(pairs.get(), pair.get()) < 0) return nullptr;
  }
  return pairs.release();
}

}  // namespace

bool AddMismatch(PyObject* module) {
  static std::array<PyMethodDef, 3> functions = {{
      {"first_mismatch", FirstMismatch, METH_VARARGS,
       "first_mismatch(a, b, /)\n--\n\nNone, or the paths to the first difference, depth first."},
      {"diff", AllMismatches, METH_VARARGS,
       "diff(a, b, /)\n--\n\nA pair of paths for each difference, depth first."},
      {},
  }};
  return PyModule_AddFunctions(module, functions.data()) == 0;
}

}  // namespace frametap::python
