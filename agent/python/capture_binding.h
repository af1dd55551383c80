// `frametap.capture()`. Needs the GIL.
#pragma once

#include "agent/cpython/python.h"

#include <optional>

#include "proto/model/values.h"

namespace frametap::python {

// The values of a result of `capture()`, borrowed from it; nothing for any other object.
std::optional<Value> CapturedValues(PyObject* object);

// Adds `capture`, and `load_capture`, which must be called first. False with an exception set.
bool AddCapture(PyObject* module);

}  // namespace frametap::python
