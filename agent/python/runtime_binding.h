#pragma once

#include "agent/cpython/python.h"

namespace frametap::python {

// Adds `start`. False with an exception set.
bool AddRuntime(PyObject* module);

}  // namespace frametap::python
