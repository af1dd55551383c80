// Nothing that is live across the next evaluator may have a destructor: at exit CPython ends a
// daemon thread by unwinding it, without the GIL.
#include "agent/probe/hooks.h"

#include "agent/cpython/errors.h"
#include "agent/hook/call_hooks.h"
#include "agent/hook/evaluator_chain.h"
#include "agent/hook/stack_guard.h"
#include "agent/probe/lock.h"
#include "agent/probe/running_traces.h"
#include "agent/probe/trace_events.h"

namespace frametap::probe {
namespace {

using cpython::Frame;
using hook::kProbeLayer;
using hook::next_evaluator;

// Whether this layer reports exceptions, or leaves that to the one that records calls.
bool reports_unwinds = false;
// Whether frames with no probe on them concern it even while no trace is running.
bool wants_every_frame = false;

Frame* CallerOfNext(const PyThreadState* thread) {
  return cpython::FirstComplete(cpython::TopFrame(thread));
}

// Runs `report(type, exception, traceback)` with the pending exception set aside.
template <typename Report>
void WithPendingException(Report report) {
  cpython::SavedError error;
  error.Instantiate();
  Locked([&] { report(error.type(), error.instance(), error.traceback()); });
}

void ReportUnwind(PyThreadState* thread, Frame* frame) {
  ErrorTracker* errors = CurrentPlan().errors;
  if (errors == nullptr || errors->throttle().resting()) return;
  WithPendingException([&](PyObject* type, PyObject* exception, PyTracebackObject* traceback) {
    if (CurrentPlan().errors == nullptr) return;  // Making the instance can let other threads run.
    CurrentPlan().errors->OnUnwind(frame, CallerOfNext(thread), type, exception, traceback);
  });
}

[[gnu::noinline]] void ReportEnd(PyThreadState* thread, Frame* frame, PyObject* result) {
  if (result == nullptr) {
    WithPendingException(
        [&](PyObject* type, PyObject* exception, PyTracebackObject* /*traceback*/) {
          OnEnd(frame, CallerOfNext(thread), ProbesOn(frame),
                {nullptr, exception != nullptr ? exception : type});
        });
  } else if (cpython::IsResumable(cpython::CodeOf(frame)) && cpython::IsSuspended(frame)) {
    Locked([&] { OnYield(frame); });
  } else {
    Locked([&] { OnEnd(frame, CallerOfNext(thread), ProbesOn(frame), {result, nullptr}); });
  }
}

[[gnu::noinline]] Interest ReportStart(PyThreadState* thread, Frame* frame, int throwing) {
  const cpython::Resumption resumption = cpython::IsResumable(cpython::CodeOf(frame))
                                             ? cpython::ResumptionOf(frame)
                                             : cpython::Resumption::kStart;
  if (resumption == cpython::Resumption::kCreate) return {};
  const auto report =
      resumption == cpython::Resumption::kStart && throwing == 0 ? OnStart : OnResume;
  return Locked([&] { return report(frame, CallerOfNext(thread), ProbesOn(frame)); });
}

[[gnu::noinline]] PyObject* Follow(PyThreadState* thread, Frame* frame, int throwing,
                                   Interest interest) {
  const bool tracing = (interest.lines || interest.c_calls) && StartTraceEvents();
  PyObject* result = next_evaluator[kProbeLayer](thread, frame, throwing);
  if (tracing) StopTraceEvents();
  if (interest.end) ReportEnd(thread, frame, result);
  if (result == nullptr && reports_unwinds) ReportUnwind(thread, frame);
  return result;
}

[[gnu::noinline]] PyObject* EvaluateWithCare(PyThreadState* thread, Frame* frame, int throwing) {
  if (hook::IsPastStackGuard(thread)) return hook::EvaluateUnhooked(thread, frame, throwing);
  if (!CurrentPlan().cython.empty()) KeepTraceEventsForCython();
  const bool of_interest = running_traces > 0 || !IsUnprobed(cpython::CodeOf(frame));
  const Interest interest = of_interest ? ReportStart(thread, frame, throwing) : Interest();
  if (interest.end || interest.lines || reports_unwinds)
    return Follow(thread, frame, throwing, interest);
  return next_evaluator[kProbeLayer](thread, frame, throwing);
}

PyObject* EvaluateProbing(PyThreadState* thread, Frame* frame, int throwing) {
  if (!IsUnprobed(cpython::CodeOf(frame)) || running_traces > 0 || wants_every_frame ||
      !hook::IsOnHookableStack()) [[unlikely]] {
    return EvaluateWithCare(thread, frame, throwing);
  }
  return next_evaluator[kProbeLayer](thread, frame, throwing);
}

}  // namespace

bool ApplyPlanWithEvaluator() {
  const HookPlan& plan = CurrentPlan();
  reports_unwinds = plan.errors != nullptr && plan.errors_always;
  wants_every_frame = reports_unwinds || !plan.cython.empty();
  hook::on_unwind = plan.errors != nullptr && !reports_unwinds ? ReportUnwind : nullptr;
  hook::SetLayer(kProbeLayer, plan.needs.calls || reports_unwinds ? EvaluateProbing : nullptr);
  return true;
}

}  // namespace frametap::probe
