#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace frametap::runtime {

// A stretch of a window during which calls are recorded (a spell), or are not.
struct Phase {
  bool recording;
  int64_t length_ns;
};

inline constexpr int64_t kWindowNs = 1'000'000'000;

// Decides how much of each window to record so that the cost stays within a share of one core.
//
// A window's share is fixed before it starts, and its spell lies at a random place, wrapping around
// the end. So every moment in it is equally likely to be recorded, whatever rhythm the load has.
// From one window to the next the place moves on by the golden ratio, so that spells soon cover all
// of a rhythm evenly, as independent places would only after many more.
class Budget {
 public:
  struct Usage {
    int64_t elapsed_ns;
    int64_t recorded_ns;
    // What grows with the calls recorded, as modelled.
    double call_cost_ns;
    // Everything, as far as it can be measured.
    double cost_ns;
  };

  Budget(double share_of_core, uint64_t seed);

  // `cut_short` says that the window ended because its allowance ran out.
  void Charge(const Usage& usage, bool cut_short);

  std::vector<Phase> PlanWindow();

  // The cost at which the next window must end, however early that is.
  double allowance_ns() const;

 private:
  double rate_;
  // Savings, which let a burst or a short program be recorded whole. Negative after overspending.
  double credit_ns_;
  double cost_per_recorded_ns_ = 0;
  int64_t window_ns_ = kWindowNs;
  std::minstd_rand random_;
  double place_;  // As a share of the window.
};

}  // namespace frametap::runtime
