#include "agent/runtime/budget.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace frametap::runtime {
namespace {

// Costs are partly modelled, so aim below the limit.
constexpr double kMargin = 0.9;
constexpr double kMostSavedNs = 2.0 * kWindowNs;
constexpr double kMostOwedNs = 10.0 * kWindowNs;
constexpr double kSmallestShare = 0.002;
// After a burst, windows start short and double, so that a short program still gets several spells.
constexpr int64_t kShortestWindowNs = kWindowNs / 8;
// Keeps the spells from staying in step with any rhythm for long.
constexpr double kJitter = 0.02;

}  // namespace

Budget::Budget(double share_of_core, uint64_t seed)
    : rate_(kMargin * share_of_core),
      credit_ns_(rate_ * kMostSavedNs),
      random_(seed),
      place_(std::uniform_real_distribution<double>()(random_)) {}

void Budget::Charge(const Usage& usage, bool cut_short) {
  credit_ns_ =
      std::clamp(credit_ns_ + rate_ * static_cast<double>(usage.elapsed_ns) - usage.cost_ns,
                 -rate_ * kMostOwedNs, rate_ * kMostSavedNs);
  if (usage.recorded_ns > 0) {
    cost_per_recorded_ns_ = usage.call_cost_ns / static_cast<double>(usage.recorded_ns);
  }
  window_ns_ = cut_short ? kShortestWindowNs : std::min(2 * window_ns_, kWindowNs);
}

std::vector<Phase> Budget::PlanWindow() {
  const auto length = static_cast<double>(window_ns_);
  // Savings are spent, and debts repaid, over about four seconds.
  const double affordable = rate_ + credit_ns_ / (4.0 * kWindowNs);
  if (affordable >= cost_per_recorded_ns_) return {{true, window_ns_}};

  const double share = affordable > 0 ? std::max(affordable / cost_per_recorded_ns_, kSmallestShare)
                                      : kSmallestShare;
  const auto spell = static_cast<int64_t>(share * length);
  const double stride = std::uniform_real_distribution<double>(-kJitter, kJitter)(random_);
  place_ = std::fmod(place_ + std::numbers::phi + stride, 1);
  const auto start = static_cast<int64_t>(place_ * length);
  const int64_t wrapped = start + spell - window_ns_;
  if (wrapped > 0) return {{true, wrapped}, {false, window_ns_ - spell}, {true, spell - wrapped}};
  return {{false, start}, {true, spell}, {false, -wrapped}};
}

double Budget::allowance_ns() const {
  // Twice the plan, so that only a real jump in load cuts a spell short.
  return std::max(credit_ns_, 0.0) + 2 * rate_ * static_cast<double>(window_ns_);
}

}  // namespace frametap::runtime
