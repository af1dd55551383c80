// Follows probed calls from start to end. The evaluator and the monitor both report here.
#pragma once

#include "agent/cpython/frames.h"

#include "agent/probe/judge.h"
#include "agent/probe/probed_code.h"

namespace frametap::probe {

// What else is to be reported about a frame that is about to run.
struct Interest {
  bool end = false;  // OnYield or OnEnd.
  bool lines = false;
  bool c_calls = false;
};

// `caller` and `code` may be null.
Interest OnStart(cpython::Frame* frame, cpython::Frame* caller, ProbedCode* code);
Interest OnResume(cpython::Frame* frame, cpython::Frame* caller, ProbedCode* code);
void OnYield(cpython::Frame* frame);
void OnEnd(cpython::Frame* frame, cpython::Frame* caller, ProbedCode* code, Outcome outcome);

// Returns whether this line is of any further interest.
bool OnLine(cpython::Frame* frame, ProbedCode& code, uint32_t line);

// What the calls in flight need of the hooks.
struct Needs {
  bool calls = false;
  bool all_calls = false;
  bool c_calls = false;
};

// Gives up the calls of the probes that are no longer wanted, and calls that will never end.
Needs TendCalls(const Probes& wanted, int64_t now_ns);

// Sends nothing: for when the buffer that has their entries is gone.
void ForgetCalls();

}  // namespace frametap::probe
