#pragma once

#include "agent/cpython/python.h"

#include <functional>

namespace frametap::cpython {

// Visits the functions of a module that its globals lead to, nearest first: through classes,
// descriptors, closures and wrappers of any kind. The search is bounded, so it may miss some.
//
// `also_from` is another object to start from, or null. `is_done` is asked after each level.
// Needs the GIL, with other threads held. Runs no application code.
void SearchModule(PyObject* globals, PyObject* also_from,
                  const std::function<void(PyFunctionObject*)>& visit,
                  const std::function<bool()>& is_done);

}  // namespace frametap::cpython
