// Every function reports its first start, which is how probed code is found. A place that no probe
// wants then disables itself, and costs nothing until events are restarted.
#include "agent/probe/hooks.h"

#include "agent/cpython/lines.h"
#include "agent/cpython/monitoring.h"
#include "agent/probe/lock.h"
#include "agent/probe/running_traces.h"

namespace frametap::probe {
namespace {

using cpython::Events;
using cpython::Frame;

constexpr Events kTraceEvents = cpython::kPyResume | cpython::kPyThrow | cpython::kPyReturn | cpython::kPyYield;

cpython::MonitoringTool tool;
Events global_events = 0;

void AddLocalEvents(const Frame* frame, ProbedCode& code, Events events) {
  if ((code.local_events & events) == events) return;
  code.local_events |= events;
  tool.SetLocalEvents(cpython::CodeOf(frame), code.local_events);
}

// These return whether the place where the event came from is still wanted for its own code.

bool Start(Frame* frame, PyObject* const* /*arguments*/) {
  ProbedCode* code = ProbesOn(frame);
  const Interest interest = OnStart(frame, cpython::CallerOf(frame), code);
  if (code == nullptr) return false;
  AddLocalEvents(frame, *code, (code->calls_in_flight > 0 ? cpython::kPyReturn : 0) |
                                   (interest.lines ? cpython::kLine : 0));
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
  return code != nullptr && code->WantsCalls();
}

bool Unwind(Frame* frame, PyObject* const* arguments) {
  PyObject* exception = arguments[2];
  Frame* caller = cpython::CallerOf(frame);
  if (CurrentPlan().needs.calls) OnEnd(frame, caller, ProbesOn(frame), {nullptr, exception});
  if (ErrorTracker* errors = CurrentPlan().errors; errors != nullptr && PyExceptionInstance_Check(exception)) {
    errors->OnUnwind(frame, caller, PyExceptionInstance_Class(exception), exception,
                     cpython::TracebackOf(exception));
  }
  return true;
}

bool Line(Frame* frame, PyObject* const* arguments) {
  ProbedCode* code = ProbesOn(frame);
  return code != nullptr && OnLine(frame, *code, PyLong_AsLong(arguments[1]));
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

template <bool (*kHandle)(Frame*, PyObject* const*), Scope kScope = Scope::kPlace>
PyObject* Callback(PyObject* /*self*/, PyObject* const* arguments, size_t /*count*/,
                   PyObject* /*keywords*/) {
  Frame* frame = cpython::MonitoredFrame(PyThreadState_Get(), arguments);
  if (frame == nullptr) return cpython::Continue();
  const bool unwanted = Locked([&] {
    const bool wanted = kHandle(frame, arguments);
    if ((global_events & kTraceEvents) == 0) return !wanted;
    for (const std::shared_ptr<Probe>& probe : CurrentPlan().tracers) probe->Charge(kEventNs);
    return false;
  });
  return unwanted && kScope == Scope::kPlace ? cpython::Disable() : cpython::Continue();
}

}  // namespace

bool ApplyPlanWithMonitoring(bool renewed) {
  const HookPlan& plan = CurrentPlan();
  const Events events = (plan.errors != nullptr ? cpython::kPyUnwind : 0) |
                        (plan.needs.calls ? cpython::kPyStart | cpython::kPyUnwind : 0) |
                        (plan.needs.all_calls ? kTraceEvents : 0) |
                        (plan.needs.c_calls ? cpython::kCall : 0);
  if (events != global_events) {
    const bool claimed = tool.Claim({{cpython::kPyStart, Callback<Start>},
                                     {cpython::kPyResume, Callback<Resume>},
                                     {cpython::kPyThrow, Callback<Resume, Scope::kGlobal>},
                                     {cpython::kPyYield, Callback<Yield>},
                                     {cpython::kPyReturn, Callback<Return>},
                                     {cpython::kPyUnwind, Callback<Unwind, Scope::kGlobal>},
                                     {cpython::kLine, Callback<Line>},
                                     {cpython::kCall, Callback<CCall>},
                                     {cpython::kCReturn, Callback<CReturn<false>, Scope::kGlobal>},
                                     {cpython::kCRaise, Callback<CReturn<true>, Scope::kGlobal>}});
    if (!claimed || !tool.SetEvents(events)) return false;
    global_events = events;
  }
  if (renewed) cpython::MonitoringTool::RestartEvents();
  return true;
}

void MonitorLinesOf(PyCodeObject* code) { tool.SetLocalEvents(code, cpython::kLine | cpython::kPyReturn); }

}  // namespace frametap::probe
