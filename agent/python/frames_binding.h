#pragma once

#include "agent/cpython/python.h"

namespace frametap::python {

// Adds `load_frames`, which adds `FrameProxy` and `set_eval_frame`: types are too slow to make at
// every start. False with an exception set.
bool AddFrames(PyObject* module);

}  // namespace frametap::python
