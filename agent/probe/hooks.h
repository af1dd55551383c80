// The hooks of probes and errors: a layer of the evaluator before 3.12, sys.monitoring from then
// on.
#pragma once

#include "agent/cpython/python.h"

#include "agent/probe/calls.h"
#include "agent/probe/error_tracker.h"
#include "agent/probe/probed_code.h"

namespace frametap::probe {

// What the hooks are to do. They read it as they go.
struct HookPlan {
  Needs needs;
  // Who is told of exceptions, or null.
  ErrorTracker* errors = nullptr;
  // Whether that alone is reason to install an evaluator.
  bool errors_always = false;
  // The probes that pay for the events of frames that nothing takes.
  Probes tracers;
  // The probes on Cython code that are looking.
  Probes cython;
};

HookPlan& CurrentPlan();

// Each installs what the plan needs and removes the rest. `renewed` says that a probe has started
// looking. False if the hook is not to be had. Call them outside OtherThreadsHeld.
bool ApplyPlanWithEvaluator();
bool ApplyPlanWithMonitoring(bool renewed);

// Once the plan needs nothing: gives the tool id back, for others to use.
void ReleaseMonitoring();

// Makes code that is already running report its lines, which only monitoring can.
void MonitorLinesOf(PyCodeObject* code);

}  // namespace frametap::probe
