// Every function reports its first start, which is how probed code is found. A place that no probe
// wants then disables itself, and costs nothing until events are restarted.
#include "agent/probe/hooks.h"

#include <utility>

#include "agent/cpython/lines.h"
#include "agent/cpython/monitoring.h"
#include "agent/cpython/trace_function.h"
#include "agent/probe/cython_calls.h"
#include "agent/probe/lock.h"
#include "agent/probe/running_traces.h"
#include "agent/probe/trace_events.h"

namespace frametap::probe {
namespace {

using cpython::Events;
using cpython::Frame;

constexpr Events kTraceEvents =
    cpython::kPyResume | cpython::kPyThrow | cpython::kPyReturn | cpython::kPyYield;

cpython::MonitoringTool tool;
Events global_events = 0;
bool wants_every_event = false;
bool has_disabled_places = false;

void AddLocalEvents(const Frame* frame, ProbedCode& code, Events events) {
  if ((code.local_events & events) == events) return;
  code.local_events |= events;
  tool.SetLocalEvents(cpython::CodeOf(frame), code.local_events);
}

// Disabling would leave the code's other places instrumented. Returns false.
bool RemoveLocalEventsIfDone(const Frame* frame, ProbedCode* code) {
  if (code != nullptr && code->IsDone()) {
    code->local_events = 0;
    tool.SetLocalEvents(cpython::CodeOf(frame), 0);
  }
  return false;
}

// These return whether the place where the event came from is still wanted for its own code.

bool Start(Frame* frame, PyObject* const* /*arguments*/) {
  ProbedCode* code = ProbesOn(frame);
  const Interest interest = OnStart(frame, cpython::CallerOf(frame), code);
  if (code == nullptr) return false;
  AddLocalEvents(
      frame, *code,
      (code->calls_in_flight > 0 ? cpython::kPyReturn : 0) | (interest.lines ? cpython::kLine : 0));
  return code->WantsCalls();
}

bool Resume(Frame* frame, PyObject* const* /*arguments*/) {
  OnResume(frame, cpython::CallerOf(frame), ProbesOn(frame));
  return false;
}

bool Yield(Frame* frame, PyObject* const* /*arguments*/) {
  OnYield(frame);
  return false;
}

bool Return(Frame* frame, PyObject* const* arguments) {
  ProbedCode* code = ProbesOn(frame);
  OnEnd(frame, cpython::CallerOf(frame), code, {arguments[2], nullptr});
  return (code != nullptr && code->WantsCalls()) || RemoveLocalEventsIfDone(frame, code);
}

bool Unwind(Frame* frame, PyObject* const* arguments) {
  PyObject* exception = arguments[2];
  Frame* caller = cpython::CallerOf(frame);
  if (CurrentPlan().needs.calls) OnEnd(frame, caller, ProbesOn(frame), {nullptr, exception});
  if (ErrorTracker* errors = CurrentPlan().errors;
      errors != nullptr && PyExceptionInstance_Check(exception)) {
    errors->OnUnwind(frame, caller, PyExceptionInstance_Class(exception), exception,
                     cpython::TracebackOf(exception));
  }
  return true;
}

bool Line(Frame* frame, PyObject* const* arguments) {
  ProbedCode* code = ProbesOn(frame);
  return (code != nullptr && OnLine(frame, *code, PyLong_AsLong(arguments[1]))) ||
         RemoveLocalEventsIfDone(frame, code);
}

bool CCall(Frame* frame, PyObject* const* arguments) {
  if (running_traces > 0) TraceCCall(frame, arguments[2]);
  return false;
}

template <bool kFailed>
bool CReturn(Frame* frame, PyObject* const* arguments) {
  if (running_traces > 0) TraceCReturn(frame, arguments[2], kFailed);
  return true;
}

// Disabling an event that is not tied to a place would raise an error in the application.
enum class Scope : uint8_t { kPlace, kGlobal };

// From 3.13 Cython reports here, with no frame.
void CythonStart(PyCodeObject* code, PyObject* const* /*arguments*/) { OnCythonStart(code); }
void CythonReturn(PyCodeObject* code, PyObject* const* arguments) {
  OnCythonEnd(code, {arguments[2], nullptr});
}
void CythonUnwind(PyCodeObject* code, PyObject* const* arguments) {
  OnCythonEnd(code, {nullptr, arguments[2]});
}
void CythonLine(PyCodeObject* code, PyObject* const* arguments) {
  OnCythonLine(code, PyLong_AsLong(arguments[1]));
}
void Ignore(PyCodeObject* /*code*/, PyObject* const* /*arguments*/) {}

template <bool (*kHandle)(Frame*, PyObject* const*),
          void (*kHandleCython)(PyCodeObject*, PyObject* const*), Scope kScope = Scope::kPlace>
PyObject* Callback(PyObject* /*self*/, PyObject* const* arguments, size_t /*count*/,
                   PyObject* /*keywords*/) {
  Frame* frame = cpython::MonitoredFrame(PyThreadState_Get(), arguments);
  if (frame == nullptr) {
    if (PyCode_Check(arguments[0])) {
      Locked([&] { kHandleCython(reinterpret_cast<PyCodeObject*>(arguments[0]), arguments); });
    }
    return cpython::Continue();
  }
  const bool unwanted = Locked([&] {
    const bool wanted = kHandle(frame, arguments);
    if (!wants_every_event) return !wanted;
    if (cpython::kHasTraceFunction && !CurrentPlan().cython.empty()) KeepTraceEventsForCython();
    for (const std::shared_ptr<Probe>& probe : CurrentPlan().tracers) probe->Charge(kEventNs);
    return false;
  });
  return unwanted && kScope == Scope::kPlace ? cpython::Disable() : cpython::Continue();
}

}  // namespace

bool ApplyPlanWithMonitoring(bool renewed) {
  const HookPlan& plan = CurrentPlan();
  // On 3.12 Cython needs a trace function, which each thread must get as it makes a call.
  const bool cython_events = !plan.cython.empty() && !cpython::kHasTraceFunction;
  wants_every_event = plan.needs.all_calls || (!plan.cython.empty() && !cython_events);
  const Events events = (cython_events ? kTraceEvents | cpython::kLine : 0) |
                        (plan.errors != nullptr ? cpython::kPyUnwind : 0) |
                        (plan.needs.calls ? cpython::kPyStart | cpython::kPyUnwind : 0) |
                        (plan.needs.all_calls ? kTraceEvents : 0) |
                        (plan.needs.c_calls ? cpython::kCall : 0);
  if (events != global_events) {
    const bool claimed =
        tool.Claim({{cpython::kPyStart, Callback<Start, CythonStart>},
                    {cpython::kPyResume, Callback<Resume, CythonStart>},
                    {cpython::kPyThrow, Callback<Resume, CythonStart, Scope::kGlobal>},
                    {cpython::kPyYield, Callback<Yield, CythonReturn>},
                    {cpython::kPyReturn, Callback<Return, CythonReturn>},
                    {cpython::kPyUnwind, Callback<Unwind, CythonUnwind, Scope::kGlobal>},
                    {cpython::kLine, Callback<Line, CythonLine>},
                    {cpython::kCall, Callback<CCall, Ignore>},
                    {cpython::kCReturn, Callback<CReturn<false>, Ignore, Scope::kGlobal>},
                    {cpython::kCRaise, Callback<CReturn<true>, Ignore, Scope::kGlobal>}});
    if (!claimed || !tool.SetEvents(events)) return false;
    global_events = events;
    has_disabled_places |= (events & ~cpython::kPyUnwind) != 0;
  }
  if (renewed) cpython::MonitoringTool::RestartEvents();
  return true;
}

void ReleaseMonitoring() {
  if (std::exchange(has_disabled_places, false)) cpython::MonitoringTool::RestartEvents();
  tool.Release();
}

void MonitorLinesOf(PyCodeObject* code) {
  tool.SetLocalEvents(code, cpython::kLine | cpython::kPyReturn);
}

}  // namespace frametap::probe
