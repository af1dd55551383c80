#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "agent/buffer/clock.h"

namespace frametap::probe {

using buffer::NowNs;

// What a hook costs for an event in which it finds nothing to do. See docs/performance.md.
inline constexpr int64_t kEventNs = 40;

// A longer stretch is taken to hold a wait for the CPU, which is no cost of ours.
inline int64_t MeasuredNs(int64_t start_ns, int64_t end_ns) {
  return std::min<int64_t>(end_ns - start_ns, 1'000'000);
}

// Keeps something within a share of one core by making it rest, for random lengths of time,
// whenever it has spent its savings. Even ignoring a call costs a hook too much, so skipping would
// not do.
class Throttle {
 public:
  Throttle(double share_of_core, int64_t now_ns);

  void set_share(double share_of_core) { share_ = share_of_core; }

  // Returns true if that starts a rest.
  bool Charge(int64_t cost_ns) {
    unsettled_ns_ += cost_ns;
    return unsettled_ns_ > kSettleNs && Settle(NowNs());
  }

  bool resting() const { return wake_ns_ != 0; }
  // Of a rest.
  int64_t wake_ns() const { return wake_ns_; }
  // Ends the rest if its time has come, and returns whether it did.
  bool Wake(int64_t now_ns);

  // What it has been charged since last asked.
  int64_t TakeSpent() { return spent_ns_ - std::exchange(taken_ns_, spent_ns_); }
  // So far in debt that even what is under way should be given up.
  bool IsOverdrawn() const;

  // The share of the application's own running that fell outside rests.
  double ShareAwake(int64_t now_ns) const;

 private:
  static constexpr int64_t kSettleNs = 100'000;

  bool Settle(int64_t now_ns);

  double share_;
  double credit_ns_;
  int64_t start_ns_;
  int64_t settled_ns_;
  int64_t unsettled_ns_ = 0;
  int64_t spent_ns_ = 0;
  int64_t taken_ns_ = 0;
  int64_t rest_start_ns_ = 0;
  int64_t wake_ns_ = 0;
  int64_t rested_ns_ = 0;
};

// Lets so many things a second through, and a burst of ten seconds' worth.
class RateLimit {
 public:
  explicit RateLimit(double per_second) : interval_ns_(1e9 / per_second) {}

  bool Take(int64_t now_ns);

 private:
  double interval_ns_;
  double full_at_ns_ = 0;
};

}  // namespace frametap::probe
