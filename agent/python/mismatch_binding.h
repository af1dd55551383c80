#pragma once

#include "agent/cpython/python.h"

namespace frametap::python {

// Adds `first_mismatch` and `diff`, which need `load_paths`. False with an exception set.
bool AddMismatch(PyObject* module);

}  // namespace frametap::python
