// The Configs that the current thread or task has entered. Needs the GIL.
#pragma once

#include "agent/cpython/python.h"

namespace frametap::python {

// A tuple, innermost last. Runs no Python code. Null with an exception set on failure.
cpython::Ref EnteredConfigs();

// False with an exception set on failure.
bool AddConfigStack(PyObject* module);

}  // namespace frametap::python
