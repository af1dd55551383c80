// Options in Python: the native half of `frametap.Config`, and the stack of entered ones.
// Everything here needs the GIL.
#pragma once

#include "agent/cpython/python.h"

#include <memory>

#include "proto/model/options.h"

namespace frametap::python {

// The process's options, under every Config that this thread or task has entered. The process's
// are those of the last `frametap.start()`; before that, those of the file and the variables.
//
// It runs no Python code. Until one of its parts changes, a thread gets the same object again, so
// what is derived from it can be cached by pointer. Null, with ValueError set, if the file or a
// variable is bad.
std::shared_ptr<const Options> EffectiveOptions();

// False with an exception set on failure.
bool AddConfig(PyObject* module);

}  // namespace frametap::python
