#pragma once

#include "agent/cpython/frames.h"

namespace frametap::hook {

// The layer of the evaluator chain that records every call.
PyObject* EvaluateRecording(PyThreadState* thread, cpython::Frame* frame, int throwing);

}  // namespace frametap::hook
