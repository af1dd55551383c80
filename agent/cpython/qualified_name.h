#pragma once

#include "agent/cpython/frames.h"

namespace frametap::cpython {

// Call once, before QualifiedNameOf. False if CPython has no room for what that needs.
bool PrepareQualifiedNames();

// `Class.method` for the frame's code, as a borrowed str. Needs the GIL; runs no application code.
// Ask for every frame's code as it is first seen: before 3.11 that is how nested code gets a name.
PyObject* QualifiedNameOf(const Frame* frame);

}  // namespace frametap::cpython
