#include "agent/cpython/module_search.h"

#include <frameobject.h>

#include <unordered_set>
#include <utility>
#include <vector>

namespace frametap::cpython {
namespace {

constexpr size_t kMostReferences = 50'000;
constexpr int kMostLevels = 8;

struct Frontier {
  static int Add(PyObject* object, void* self) {
    auto& frontier = *static_cast<Frontier*>(self);
    if (++frontier.references > kMostReferences) return 1;
    if (object != nullptr && PyObject_IS_GC(object) && !PyModule_Check(object) &&
        !PyFrame_Check(object) && frontier.seen.insert(object).second) {
      frontier.objects.push_back(object);
    }
    return 0;
  }

  size_t references = 0;
  std::unordered_set<PyObject*> seen = {PyEval_GetBuiltins()};
  std::vector<PyObject*> objects;
};

}  // namespace

void SearchModule(PyObject* globals, PyObject* also_from,
                  const std::function<void(PyFunctionObject*)>& visit,
                  const std::function<bool()>& is_done) {
  Frontier frontier;
  Frontier::Add(globals, &frontier);
  Frontier::Add(also_from, &frontier);
  for (int level = 0; level < kMostLevels && !is_done(); ++level) {
    for (PyObject* object : std::exchange(frontier.objects, {})) {
      if (!PyFunction_Check(object)) {
        Py_TYPE(object)->tp_traverse(object, Frontier::Add, &frontier);
        continue;
      }
      auto* function = reinterpret_cast<PyFunctionObject*>(object);
      if (function->func_globals == globals) visit(function);
      Frontier::Add(function->func_closure, &frontier);
      Frontier::Add(function->func_dict, &frontier);
    }
  }
}

}  // namespace frametap::cpython
