#pragma once

#include "agent/cpython/frames.h"

#include <optional>

#include "agent/probe/call_trace.h"
#include "agent/probe/judge.h"
#include "agent/probe/line_log.h"
#include "agent/probe/probed_code.h"
#include "agent/probe/snapshot.h"

namespace frametap::probe {

// One call that one probe has taken: a hit, or one that may turn out to be. All that it does is
// charged to the probe.
class ProbedCall {
 public:
  // Captures the entry. If the verdict is true, the hit has been counted.
  ProbedCall(const Site& site, cpython::Frame* frame, cpython::Frame* caller,
             const EntryVerdict& entry);

  Probe& probe() const { return *site_.probe; }
  bool is_hit() const { return entry_.verdict == Verdict::kTrue; }
  int64_t start_ns() const { return start_ns_; }
  // Null unless the probe traces.
  CallTrace* trace() { return trace_ ? &*trace_ : nullptr; }

  void ReachLine(const cpython::Frame* frame, uint32_t line);

  // One of these comes last.
  void Finish(cpython::Frame* frame, cpython::Frame* caller, Outcome outcome, int64_t end_ns);
  void Abandon(buffer::Fate fate);

 private:
  Site site_;
  const EntryVerdict entry_;
  int64_t start_ns_;
  // Spent on capturing lines, which is left out of the call's times.
  int64_t capture_ns_ = 0;
  Snapshot snapshot_;
  std::optional<LineLog> lines_;
  std::optional<CallTrace> trace_;
};

// Makes a hit for a probe on a line, if its limits allow.
void SnapshotLine(Probe& probe, cpython::Frame* frame, const ProbedCode& code);

}  // namespace frametap::probe
