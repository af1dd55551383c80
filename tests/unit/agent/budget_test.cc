#include "agent/runtime/budget.h"

#include <gtest/gtest.h>

#include <array>

namespace frametap::runtime {
namespace {

// Runs one window in which recording costs this share of the time recorded.
Budget::Usage RunWindow(Budget& budget, double cost,
                        std::array<int, 10>* recorded_tenths = nullptr) {
  Budget::Usage usage{};
  bool cut_short = false;
  for (const Phase& phase : budget.PlanWindow()) {
    int64_t length_ns = phase.length_ns;
    if (phase.recording) {
      const double left_ns = (budget.allowance_ns() - usage.cost_ns) / cost;
      cut_short = static_cast<double>(length_ns) > left_ns;
      if (cut_short) length_ns = static_cast<int64_t>(left_ns);
      usage.recorded_ns += length_ns;
      usage.cost_ns = usage.call_cost_ns = static_cast<double>(usage.recorded_ns) * cost;
      for (int tenth = 0; recorded_tenths != nullptr && tenth < 10; ++tenth) {
        const int64_t offset_ns = tenth * kWindowNs / 10 - usage.elapsed_ns;
        if (offset_ns >= 0 && offset_ns < length_ns) ++(*recorded_tenths)[tenth];
      }
    }
    usage.elapsed_ns += length_ns;
    if (cut_short) break;
  }
  budget.Charge(usage, cut_short);
  return usage;
}

TEST(Budget, RecordsEverythingWhileThatIsCheap) {
  Budget budget(0.02, 1);
  for (int window = 0; window < 100; ++window) {
    const Budget::Usage usage = RunWindow(budget, 0.017);
    EXPECT_EQ(usage.recorded_ns, usage.elapsed_ns);
  }
}

TEST(Budget, HoldsAtAnyLoadAndIsMostlyUsed) {
  for (const double cost : {0.025, 0.1, 0.5, 0.9}) {
    Budget budget(0.02, 1);
    double cost_ns = 0;
    double elapsed_ns = 0;
    for (int window = 0; window < 100; ++window) {
      const Budget::Usage usage = RunWindow(budget, cost);
      cost_ns += usage.cost_ns;
      elapsed_ns += static_cast<double>(usage.elapsed_ns);
    }
    EXPECT_LT(cost_ns / elapsed_ns, 0.02) << cost;
    EXPECT_GT(cost_ns / elapsed_ns, 0.015) << cost;
  }
}

TEST(Budget, RecordsEverythingAgainSoonAfterABurst) {
  Budget budget(0.02, 1);
  for (int window = 0; window < 20; ++window) RunWindow(budget, 0.5);
  RunWindow(budget, 0.001);
  const Budget::Usage usage = RunWindow(budget, 0.001);
  EXPECT_EQ(usage.recorded_ns, usage.elapsed_ns);
}

TEST(Budget, EveryMomentOfAWindowIsEquallyLikelyToBeRecorded) {
  Budget budget(0.02, 1);
  for (int window = 0; window < 50; ++window) RunWindow(budget, 0.06);
  std::array<int, 10> recorded{};
  for (int window = 0; window < 10'000; ++window) RunWindow(budget, 0.06, &recorded);
  for (const int count : recorded) EXPECT_NEAR(count, 3000, 150);
}

}  // namespace
}  // namespace frametap::runtime
