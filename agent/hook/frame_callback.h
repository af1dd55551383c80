// Offers each frame that a thread is about to run to that thread's callback, which may answer with
// other code to run. Needs the GIL.
#pragma once

#include "agent/cpython/python.h"

namespace frametap::hook {

// Call before SetFrameCallback, and never from two threads at once. False with an exception set.
bool PrepareFrameCallbacks();

// `callback` is callable, or None to switch it off. It goes when its thread does. Returns the one
// before or None, or null with an exception set.
PyObject* SetFrameCallback(PyObject* callback);

}  // namespace frametap::hook
