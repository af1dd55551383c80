// The service's `probe_allow` and `probe_deny`. All that captures a frame's values asks here.
#pragma once

#include "agent/cpython/frames.h"

#include "proto/model/probe_scope.h"

namespace frametap::probe {

// Set when the agent starts. Needs the probes' lock.
ProbeScope& CurrentScope();

// Needs the GIL too, and allocates if the scope is limited.
bool MayCapture(const cpython::Frame* frame);

}  // namespace frametap::probe
