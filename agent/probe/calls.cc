#include "agent/probe/calls.h"

#include <algorithm>
#include <unordered_map>

#include "agent/hook/functions.h"
#include "agent/probe/probed_call.h"
#include "agent/probe/running_traces.h"

namespace frametap::probe {
namespace {

using cpython::Frame;

constexpr size_t kMostFramesInFlight = 2048;
// A generator that is dropped unfinished reports no end, so under pressure old calls give way.
constexpr int64_t kStaleNs = 60 * buffer::kNsPerSecond;

// The calls of one frame: one for each probe that took it.
struct InFlight {
  std::shared_ptr<ProbedCode> code;
  std::vector<std::unique_ptr<ProbedCall>> calls;
};
using Frames = std::unordered_map<const Frame*, InFlight>;

Frames& FramesInFlight() {
  static auto* const frames = new Frames;
  return *frames;
}

InFlight* Find(const Frame* frame, const ProbedCode* code) {
  if (code == nullptr || code->calls_in_flight == 0) return nullptr;
  const auto found = FramesInFlight().find(frame);
  return found != FramesInFlight().end() && found->second.code.get() == code ? &found->second
                                                                             : nullptr;
}

// Removes the frame's calls for which `finish` returns true.
template <typename Finish>
Frames::iterator Remove(Frames::iterator entry, Finish finish) {
  std::erase_if(entry->second.calls, [&finish](const std::unique_ptr<ProbedCall>& call) {
    if (!finish(*call)) return false;
    RemoveRunningTrace(*call);
    return true;
  });
  if (!entry->second.calls.empty()) return std::next(entry);
  --entry->second.code->calls_in_flight;
  return FramesInFlight().erase(entry);
}

// Its address is in use again, so the frame that had it has gone unseen.
void AbandonStale(const Frame* frame) {
  const auto stale = FramesInFlight().find(frame);
  if (stale == FramesInFlight().end()) return;
  Remove(stale, [](ProbedCall& call) {
    call.Abandon(buffer::Fate::kComplete);
    return true;
  });
}

Interest InterestIn(const InFlight* in_flight, const ProbedCode* code, bool traced) {
  Interest interest{.end = traced || in_flight != nullptr,
                    .lines = code != nullptr && code->WantsLines()};
  if (in_flight == nullptr) return interest;
  for (const std::unique_ptr<ProbedCall>& call : in_flight->calls) {
    interest.lines |= call->probe().spec().terms.lines != 0;
    interest.c_calls |= call->probe().spec().terms.c_calls != 0;
  }
  return interest;
}

[[gnu::noinline]] void Admit(const Site& site, Frame* frame, Frame* caller, ProbedCode& code,
                             const EntryVerdict& entry) {
  Probe& probe = *site.probe;
  if (FramesInFlight().size() >= kMostFramesInFlight || (probe.traces() && !HasRoomForTrace())) {
    ++probe.counts.rate_limited;
    return;
  }
  if (entry.verdict == Verdict::kTrue && !probe.TakeHit(NowNs())) return;
  if (Find(frame, &code) == nullptr) AbandonStale(frame);
  auto call = std::make_unique<ProbedCall>(site, frame, caller, entry);
  InFlight& in_flight = FramesInFlight()[frame];
  if (in_flight.code == nullptr) {
    in_flight.code = code.shared_from_this();
    ++code.calls_in_flight;
  }
  AddRunningTrace(*in_flight.calls.emplace_back(std::move(call)));
}

}  // namespace

Interest OnStart(Frame* frame, Frame* caller, ProbedCode* code) {
  const bool traced = running_traces > 0 && TraceOpen(frame, caller, CallTrace::Opening::kCall);
  if (code == nullptr) return {.end = traced};
  if (code->calls_in_flight > 0) AbandonStale(frame);
  for (Site& site : code->call_sites) {
    Probe& probe = *site.probe;
    if (!probe.looking() || (traced && IsInHitOf(probe, frame))) continue;
    const EntryVerdict entry = JudgeAtEntry(site, frame);
    if (entry.verdict == Verdict::kTrue || entry.provisional)
      Admit(site, frame, caller, *code, entry);
  }
  return InterestIn(Find(frame, code), code, traced);
}

Interest OnResume(Frame* frame, Frame* caller, ProbedCode* code) {
  const bool traced = running_traces > 0 && TraceOpen(frame, caller, CallTrace::Opening::kResume);
  InFlight* in_flight = Find(frame, code);
  if (in_flight != nullptr) {
    for (const std::unique_ptr<ProbedCall>& call : in_flight->calls) ResumeTrace(*call);
  }
  return InterestIn(in_flight, code, traced);
}

void OnYield(Frame* frame) {
  if (running_traces > 0) TraceClose(frame, CallTrace::Closing::kYield);
}

void OnEnd(Frame* frame, Frame* caller, ProbedCode* code, Outcome outcome) {
  if (running_traces > 0) {
    TraceClose(frame, outcome.IsError() ? CallTrace::Closing::kError : CallTrace::Closing::kReturn);
  }
  if (Find(frame, code) == nullptr) return;
  const int64_t end_ns = NowNs();
  Remove(FramesInFlight().find(frame), [&](ProbedCall& call) {
    call.Finish(frame, caller, outcome, end_ns);
    return true;
  });
}

bool OnLine(Frame* frame, ProbedCode& code, uint32_t line) {
  bool wanted = code.calls_in_flight > 0;
  if (InFlight* in_flight = Find(frame, &code)) {
    for (const std::unique_ptr<ProbedCall>& call : in_flight->calls) call->ReachLine(frame, line);
  }
  for (Site& site : code.line_sites) {
    if (!site.probe->looking()) continue;
    if (site.probe->line() != line) {
      site.probe->Charge(kEventNs);
      continue;
    }
    wanted = true;
    if (JudgeAtLine(site, frame)) SnapshotLine(*site.probe, frame, code);
  }
  return wanted || std::ranges::any_of(code.call_sites, [](const Site& site) {
           return site.probe->looking() && site.probe->spec().terms.lines != 0;
         });
}

Needs TendCalls(const Probes& wanted, int64_t now_ns) {
  Needs needs;
  const bool crowded = FramesInFlight().size() > kMostFramesInFlight / 2;
  const auto tend = [&](ProbedCall& call) {
    Probe& probe = call.probe();
    const bool removed = !std::ranges::contains(wanted, &probe, &std::shared_ptr<Probe>::get);
    if (removed || probe.state(false) == buffer::ProbeState::kExpired ||
        (crowded && now_ns - call.start_ns() > kStaleNs)) {
      call.Abandon(removed ? buffer::Fate::kDiscard : buffer::Fate::kComplete);
      return true;
    }
    needs.calls = true;
    if (call.trace() != nullptr && !call.trace()->is_cut_short()) {
      needs.all_calls = true;
      needs.c_calls |= probe.spec().terms.c_calls != 0;
    }
    return false;
  };
  for (auto entry = FramesInFlight().begin(); entry != FramesInFlight().end();) {
    entry = Remove(entry, tend);
  }
  return needs;
}

void ForgetCalls() {
  for (auto entry = FramesInFlight().begin(); entry != FramesInFlight().end();) {
    entry = Remove(entry, [](ProbedCall& /*call*/) { return true; });
  }
}

}  // namespace frametap::probe
