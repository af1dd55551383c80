#pragma once

#include "agent/cpython/python.h"

namespace frametap::python {

// Adds `load_record`, which adds `Recording`, `Event` and `IncompleteRecording`: types are too slow
// to make at every start. False with an exception set.
bool AddRecord(PyObject* module);

}  // namespace frametap::python
