#pragma once

#include "agent/cpython/python.h"

#include <atomic>
#include <optional>
#include <string>

#include "agent/probe/error_tracker.h"
#include "agent/probe/order.h"
#include "agent/probe/probed_code.h"
#include "proto/model/options.h"

namespace frametap::probe {

// The process's probes and its watch on errors: keeps their limits, has the hooks follow, and
// reports how they are doing. It takes the folder's lock itself. Call it outside OtherThreadsHeld.
class ProbeSet {
 public:
  // Arms what the options ask for. Returns why it cannot, or nothing.
  std::string Start(const Options& options);
  // Removes every probe and hook.
  void Stop();

  // For a forked child, before all else. It keeps the collector's probes, with counts at zero.
  void ResetAfterFork();
  // For a new buffer, which knows nothing of the calls in flight.
  void ForgetCallsInFlight();

  void Obey(const Order& order);

  // Call it when due, about every second, and whenever the hook that records calls comes or goes.
  void Step();
  // Needs no GIL. The buffer's writer_bell rings if it moves closer.
  int64_t due_ns() const { return IsStepRequested() ? 0 : due_ns_.load(); }

  bool paused() const { return paused_; }

  // What watching errors has cost since last asked. It comes out of the budget for calls.
  int64_t TakeErrorCost();

 private:
  void ShareBudget(int64_t now_ns);
  bool InstallHooks(bool renewed, int64_t now_ns);
  void Report(int64_t now_ns);

  Options options_;
  Probes probes_;
  std::optional<ErrorTracker> errors_;
  bool paused_ = false;
  bool rematch_ = false;
  bool answer_due_ = false;
  std::atomic<int64_t> due_ns_ = INT64_MAX;
  int64_t shared_ns_ = 0;
  std::vector<buffer::ProbeState> reported_states_;
};

}  // namespace frametap::probe
