#include "agent/probe/trace_events.h"

#include "agent/cpython/monitoring.h"
#include "agent/cpython/trace_function.h"
#include "agent/hook/output.h"
#include "agent/probe/cython_calls.h"
#include "agent/probe/hooks.h"
#include "agent/probe/lock.h"
#include "agent/probe/running_traces.h"

namespace frametap::probe {
namespace {

constinit thread_local bool kept_for_cython = false;
constinit thread_local uint32_t gaps_seen = 0;

// The times that the application's own tracer or profiler has hidden events from us.
uint32_t GapsSoFar() {
  const cpython::TraceGaps gaps = cpython::TraceGapsSoFar();
  return gaps.calls + gaps.lines + gaps.c_calls;
}

void OnPythonEvent(PyFrameObject* object, int what, PyObject* argument) {
  cpython::Frame* frame = cpython::FrameOf(object);
  if (what == PyTrace_C_CALL) TraceCCall(frame, argument);
  if (what == PyTrace_C_RETURN || what == PyTrace_C_EXCEPTION) {
    TraceCReturn(frame, argument, what == PyTrace_C_EXCEPTION);
  }
  if (what != PyTrace_LINE) return;
  if (ProbedCode* code = ProbesOn(frame)) OnLine(frame, *code, cpython::TracedLineOf(object));
}

void OnCythonEvent(PyFrameObject* object, int what, PyObject* argument) {
  PyCodeObject* code = cpython::CodeOf(cpython::FrameOf(object));
  if (what == PyTrace_CALL) OnCythonStart(code);
  if (what == PyTrace_LINE) OnCythonLine(code, cpython::TracedLineOf(object));
  if (what == PyTrace_RETURN) OnCythonEnd(code, {argument, nullptr});
}

int OnTraceEvent(PyFrameObject* object, int what, PyObject* argument) {
  Locked([&] {
    if (cpython::FrameOf(object) != cpython::TopFrame(PyThreadState_Get())) {
      OnCythonEvent(object, what, argument);
      return;
    }
    if (!cpython::kHasMonitoring) OnPythonEvent(object, what, argument);
    for (const std::shared_ptr<Probe>& probe : CurrentPlan().cython) probe->Charge(kEventNs);
  });
  if (CurrentPlan().cython.empty() && std::exchange(kept_for_cython, false)) StopTraceEvents();
  return 0;
}

}  // namespace

bool StartTraceEvents() {
  const bool started = cpython::StartTracing(cpython::kProbeClient, OnTraceEvent);
  if (!started) hook::CountLoss(buffer::Loss::kHookBypassed);
  gaps_seen = GapsSoFar();
  return started;
}

void StopTraceEvents() {
  cpython::StopTracing(cpython::kProbeClient);
  const uint32_t before = std::exchange(gaps_seen, GapsSoFar());
  if (gaps_seen != before) hook::CountLoss(buffer::Loss::kHookBypassed);
}

void KeepTraceEventsForCython() { kept_for_cython = kept_for_cython || StartTraceEvents(); }

}  // namespace frametap::probe
