#include "agent/probe/cython_calls.h"

#include <algorithm>
#include <list>

#include "agent/hook/functions.h"
#include "agent/probe/hooks.h"
#include "agent/probe/scope.h"

namespace frametap::probe {
namespace {

using buffer::BytesOf;
using buffer::MessageType;

constexpr size_t kMostInFlight = 256;

struct CythonCall {
  const PyThreadState* thread;
  const PyCodeObject* code;
  std::shared_ptr<Probe> probe;
  Snapshot snapshot;
  int64_t start_ns;
  uint32_t line;
  uint64_t lines = 0;
  // Calls of the same code inside this one that the probe did not take.
  int untaken = 0;
};

// The innermost first.
std::list<CythonCall>& InFlight() {
  static auto* const calls = new std::list<CythonCall>;
  return *calls;
}

// Calls `visit(probe, call)` for each probe on the code, with its innermost call here or the end.
template <typename Visit>
void ForEachProbeOn(PyCodeObject* code, Visit visit) {
  const PyThreadState* thread = PyThreadState_Get();
  for (const std::shared_ptr<Probe>& probe : CurrentPlan().cython) {
    const int64_t now_ns = NowNs();
    if (probe->cython()->Matches(probe->target(), code) &&
        (!CurrentScope().IsLimited() || probe->IsAllowedIn(probe->cython()->NameOf(code)))) {
      visit(probe, std::ranges::find_if(InFlight(), [&](const CythonCall& call) {
              return call.thread == thread && call.code == code && call.probe == probe;
            }));
    }
    probe->ChargeSince(now_ns);
  }
}

Snapshot Begin(const Probe& probe, PyCodeObject* code, uint32_t line, buffer::Trigger trigger) {
  const buffer::FunctionIndex function = hook::DefineName(
      probe.cython()->NameOf(code), hook::Utf8Of(code->co_filename), code->co_firstlineno);
  return {probe.policy(),
          probe.limits(),
          {.probe_id = probe.id(), .place = {function, line}, .trigger = trigger}};
}

// Sends the snapshot if the condition holds. `result` is encoded.
void Conclude(Probe& probe, Snapshot& snapshot, std::string_view result,
              std::optional<uint64_t> duration_ns) {
  cpython::Frame* caller = cpython::FirstComplete(cpython::TopFrame(PyThreadState_Get()));
  ++probe.counts.examined;
  if (probe.condition() != nullptr) {
    const std::string request(CaptureRequest(probe.policy(), snapshot.secrets(), caller));
    const std::array<std::string_view, 2> lists = {result, request};
    if (!probe.Wants(probe.condition()->Judge(lists, duration_ns))) return;
  }
  if (!probe.TakeHit(NowNs())) return;
  snapshot.AddCallers(caller);
  snapshot.AddRequest(caller);
  snapshot.Send(buffer::Fate::kComplete);
}

}  // namespace

void OnCythonStart(PyCodeObject* code) {
  ForEachProbeOn(code, [code](const std::shared_ptr<Probe>& probe, auto outer) {
    if (probe->line() != 0) return;
    if (InFlight().size() == kMostInFlight) {
      ++probe->counts.rate_limited;
      if (outer != InFlight().end()) ++outer->untaken;
      return;
    }
    const auto line = static_cast<uint32_t>(code->co_firstlineno);
    InFlight().push_front({PyThreadState_Get(), code, probe,
                           Begin(*probe, code, line, buffer::Trigger::kCall), NowNs(), line});
  });
}

void OnCythonLine(PyCodeObject* code, uint32_t line) {
  ForEachProbeOn(code, [&](const std::shared_ptr<Probe>& probe, auto call) {
    if (probe->line() == line) {
      Snapshot snapshot = Begin(*probe, code, line, buffer::Trigger::kLine);
      Conclude(*probe, snapshot, {}, std::nullopt);
    }
    if (call == InFlight().end() || call->untaken > 0) return;
    call->line = line;
    if (probe->spec().terms.lines != 0 && ++call->lines <= kMaxLineSteps) {
      const buffer::LineStep step{line, static_cast<uint64_t>(NowNs() - call->start_ns)};
      call->snapshot.Add(MessageType::kLineStep, BytesOf(step));
    }
  });
}

void OnCythonEnd(PyCodeObject* code, Outcome outcome) {
  ForEachProbeOn(code, [outcome](const std::shared_ptr<Probe>& probe, auto call) {
    if (call == InFlight().end() || call->untaken-- > 0) return;
    const bool raised = outcome.result == nullptr;
    const buffer::SnapshotEnd end{static_cast<uint64_t>(NowNs() - call->start_ns),
                                  call->lines - std::min(call->lines, kMaxLineSteps), call->line,
                                  raised ? 1U : 0U};
    Roots& roots = ScratchRoots();
    // The base of all exceptions stands for one that is not known.
    roots.AddValue(raised ? "@exception" : "@return", !raised ? outcome.result
                                                      : outcome.exception != nullptr
                                                          ? outcome.exception
                                                          : PyExc_BaseException);
    const std::string result(call->snapshot.Capture(roots)[0]);
    call->snapshot.Add(MessageType::kEnd, BytesOf(end), result);
    Conclude(*probe, call->snapshot, result, end.duration_ns);
    InFlight().erase(call);
  });
}

void ForgetCythonCalls() {
  InFlight().remove_if([](const CythonCall& call) { return !call.probe->looking(); });
}

}  // namespace frametap::probe
