#include "agent/probe/probed_call.h"

#include "agent/hook/functions.h"
#include "agent/probe/place.h"

namespace frametap::probe {
namespace {

using buffer::MessageType;

// What the uplink spends on a hit, which is part of the budget too.
constexpr int64_t kUplinkNs = 10'000;

buffer::Place StartOf(const cpython::Frame* frame) {
  return {hook::IndexOf(hook::TagOf(frame)),
          static_cast<uint32_t>(cpython::CodeOf(frame)->co_firstlineno)};
}

}  // namespace

ProbedCall::ProbedCall(const Site& site, cpython::Frame* frame, cpython::Frame* caller,
                       const EntryVerdict& entry)
    : site_(site),
      entry_(entry),
      start_ns_(NowNs()),
      snapshot_(probe().policy(), probe().limits(),
                {.probe_id = probe().id(), .place = StartOf(frame)}) {
  snapshot_.AddFrame(frame, site.code->global_names, ScratchRoots());
  // Most undecided calls are thrown away, and their stack is the same at the end.
  if (is_hit()) {
    snapshot_.AddCallers(caller);
    snapshot_.AddRequest(frame);
    snapshot_.Send(buffer::Fate::kMoreFollows);
  }
  if (probe().spec().terms.lines != 0) lines_.emplace(snapshot_);
  start_ns_ = probe().ChargeSince(start_ns_);
  if (probe().traces()) {
    trace_.emplace(frame, StartOf(frame).function, cpython::IsCoroutine(cpython::CodeOf(frame)),
                   start_ns_);
  }
}

void ProbedCall::ReachLine(const cpython::Frame* frame, uint32_t line) {
  if (!lines_) return;
  const int64_t now_ns = NowNs();
  if (probe().throttle.IsOverdrawn()) lines_->Stop();
  lines_->Reach(snapshot_, frame, line, now_ns - start_ns_ - capture_ns_);
  capture_ns_ += probe().ChargeSince(now_ns) - now_ns;
}

void ProbedCall::Finish(cpython::Frame* frame, cpython::Frame* caller, Outcome outcome,
                        int64_t end_ns) {
  const int64_t now_ns = NowNs();
  const auto duration_ns = static_cast<uint64_t>(end_ns - start_ns_ - capture_ns_);
  if (!is_hit()) {
    if (!JudgeAtExit(site_, frame, snapshot_, entry_, outcome, duration_ns) ||
        !probe().TakeHit(now_ns)) {
      probe().ChargeSince(now_ns);
      return;
    }
    snapshot_.AddCallers(caller);
    snapshot_.AddRequest(frame);
  }
  if (lines_) lines_->Reach(snapshot_, frame, 0, duration_ns);
  if (trace_) snapshot_.Add(MessageType::kTrace, trace_->Finish(end_ns));

  Roots& roots = ScratchRoots();
  const bool raised = outcome.exception != nullptr;
  roots.AddValue(raised ? "@exception" : "@return", raised ? outcome.exception : outcome.result);
  roots.AddLocals(frame);
  const std::span<const std::string_view> lists = snapshot_.Capture(roots);
  const buffer::SnapshotEnd end{duration_ns, lines_ ? lines_->omitted() : 0, PlaceOf(frame).line,
                                raised ? 1U : 0U};
  snapshot_.Add(MessageType::kEnd, buffer::BytesOf(end), lists[0]);
  snapshot_.Add(MessageType::kExitLocals, lists[1]);
  snapshot_.Send(buffer::Fate::kComplete);
  probe().ChargeSince(now_ns - kUplinkNs);
}

void ProbedCall::Abandon(buffer::Fate fate) {
  if (!is_hit()) return;
  if (trace_) {
    trace_->CutShort(NowNs());
    snapshot_.Add(MessageType::kTrace, trace_->Finish(NowNs()));
  }
  snapshot_.Send(fate);
}

void SnapshotLine(Probe& probe, cpython::Frame* frame, const ProbedCode& code) {
  const int64_t now_ns = NowNs();
  if (!probe.TakeHit(now_ns)) return;
  Snapshot snapshot(probe.policy(), probe.limits(),
                    {.probe_id = probe.id(),
                     .place = {StartOf(frame).function, probe.line()},
                     .trigger = buffer::Trigger::kLine});
  snapshot.AddFrame(frame, code.global_names, ScratchRoots());
  snapshot.AddCallers(cpython::CallerOf(frame));
  snapshot.AddRequest(frame);
  snapshot.Send(buffer::Fate::kComplete);
  probe.ChargeSince(now_ns - kUplinkNs);
}

}  // namespace frametap::probe
