// The thread's trace function, for what the other hooks cannot see: lines and C calls before 3.12,
// and Cython before 3.13. Call these without the lock.
#pragma once

#include "agent/cpython/python.h"

namespace frametap::probe {

// As cpython::StartTracing and StopTracing.
bool StartTraceEvents();
void StopTraceEvents();

// Leaves it on in this thread until no probe is on Cython code.
void KeepTraceEventsForCython();

}  // namespace frametap::probe
