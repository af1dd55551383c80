// `frametap.FrameProxy`: a view of an interpreter frame that needs no frame object. Only the thread
// that made one can read it. Everything needs the GIL.
#pragma once

#include "agent/cpython/frames.h"

namespace frametap::hook {

// Borrowed, and made on the first call, which no other may overlap. Null with an exception set on
// failure.
PyTypeObject* FrameProxyType();

// Needs the type to have been made. Null with an exception set on failure.
PyObject* NewFrameProxy(PyThreadState* thread, cpython::Frame* frame);

// Call before the frame moves on. Reading the proxy then raises.
void ExpireFrameProxy(PyObject* proxy);

}  // namespace frametap::hook
