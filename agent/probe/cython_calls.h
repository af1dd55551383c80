// Probes on Cython code that was built with line tracing. It has no frames and shows no variables,
// so its snapshots hold lines, the outcome, the duration, the callers and the request.
#pragma once

#include "agent/cpython/python.h"

#include <cstdint>

#include "agent/probe/judge.h"

namespace frametap::probe {

// Each resumption of a Cython generator counts as a call.
void OnCythonStart(PyCodeObject* code);
void OnCythonLine(PyCodeObject* code, uint32_t line);
// Before 3.13 Cython does not say what it raised, and then both parts of `outcome` are null.
void OnCythonEnd(PyCodeObject* code, Outcome outcome);

// Those of the probes that have stopped looking, whose ends will not be seen.
void ForgetCythonCalls();

}  // namespace frametap::probe
