// The native half of `frametap.tag` and `frametap.current_request()`. Needs the GIL.
#pragma once

#include "agent/cpython/python.h"

namespace frametap::python {

// False with an exception set on failure.
bool AddRequest(PyObject* module);

}  // namespace frametap::python
