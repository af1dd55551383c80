#pragma once

#include "agent/cpython/frames.h"

namespace frametap::cpython {

// Call once, before QualifiedNameOf. False if CPython has no room for what that needs.
bool PrepareQualifiedNames();

// `Class.method` for the frame's code, as a borrowed str. Needs the GIL; runs no application code.
// Ask for every frame's code as it is first seen: before 3.11 that is how nested code gets a name.
PyObject* QualifiedNameOf(const Frame* frame);
// The same for the function's code.
PyObject* QualifiedNameOf(PyFunctionObject* function);
// The same for code that is nested in code already asked for.
PyObject* QualifiedNameOf(const PyCodeObject* code);
// If not, that gives the bare name. Neither allocates.
bool KnowsQualifiedName(const PyCodeObject* code);

}  // namespace frametap::cpython
