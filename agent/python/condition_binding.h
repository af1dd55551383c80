// The native half of `frametap.Condition`. Needs the GIL.
#pragma once

#include "agent/cpython/python.h"

namespace frametap::python {

// Adds `compile_condition` and `judge`. False with an exception set.
bool AddCondition(PyObject* module);

}  // namespace frametap::python
