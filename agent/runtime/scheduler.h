#pragma once

#include <cstdint>
#include <vector>

#include "agent/buffer/records.h"
#include "agent/runtime/budget.h"
#include "agent/runtime/cost_meter.h"
#include "proto/model/options.h"

namespace frametap::runtime {

// Starts and ends the spells, windows and recordings of the buffer that the hooks write to.
// Times are on CLOCK_MONOTONIC. For one thread at a time, which needs the GIL unless stated.
class Scheduler {
 public:
  // Starts the first window.
  Scheduler(const Options& options, uint64_t start_ticks, uint64_t seed, bool paused);

  // When Step next has work. Needs no GIL. The buffer's writer_bell rings if it moves closer.
  int64_t due_ns() const;

  // Ends the phase if it is due, or if `paused` has changed. `other_cost_ns` is what else has been
  // spent from the budget since last time.
  void Step(bool paused, int64_t other_cost_ns);

  // Ends the last window and removes the hook.
  void Finish();

 private:
  bool IsRecordingRequested() const;
  bool IsOverspent() const;
  void PlanWindow(int64_t now_ns);
  void EndWindow(int64_t now_ns, bool cut_short);
  void WriteEdge(bool recording, bool ends_window);
  void EnterPhase(bool ends_window);

  const CallMode mode_;
  bool paused_;
  Budget budget_;
  CostMeter meter_;
  buffer::Edge edge_{};  // The last one.
  std::vector<Phase> phases_;
  size_t phase_ = 0;
  int64_t phase_start_ns_ = 0;
  int64_t window_start_ns_ = 0;
  int64_t recorded_ns_ = 0;  // In this window's finished phases.
  uint64_t last_recording_id_ = 0;
  int64_t recording_end_ns_ = 0;
};

}  // namespace frametap::runtime
