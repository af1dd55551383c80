#include "agent/probe/throttle.h"

#include <algorithm>
#include <utility>

namespace frametap::probe {
namespace {

constexpr double kSecondNs = 1e9;
// About half of the real cost is never charged: CPython instruments or specialises the running code
// again after each rest, and a capture evicts the application's data from the caches.
constexpr double kMargin = 0.45;

}  // namespace

Throttle::Throttle(double share_of_core, int64_t now_ns)
    : share_(share_of_core),
      credit_ns_(share_of_core * kSecondNs),
      start_ns_(now_ns),
      settled_ns_(now_ns) {}

bool Throttle::Settle(int64_t now_ns) {
  const double earned = kMargin * share_ * static_cast<double>(now_ns - settled_ns_);
  credit_ns_ =
      std::min(credit_ns_ + earned, share_ * kSecondNs) - static_cast<double>(unsettled_ns_);
  spent_ns_ += std::exchange(unsettled_ns_, 0);
  settled_ns_ = now_ns;
  if (credit_ns_ >= 0 || resting()) return false;
  // The clock's low digits are random enough to keep rests out of step with the load.
  const double saving_ns = (0.15 + 0.3 * static_cast<double>(now_ns % 997) / 997) * kSecondNs;
  rest_start_ns_ = now_ns;
  wake_ns_ = now_ns + static_cast<int64_t>(saving_ns - credit_ns_ / (kMargin * share_));
  return true;
}

bool Throttle::Wake(int64_t now_ns) {
  if (!resting() || now_ns < wake_ns_) return false;
  rested_ns_ += now_ns - rest_start_ns_;
  wake_ns_ = 0;
  return !Settle(now_ns);  // Calls that were under way may have spent what the rest saved.
}

bool Throttle::IsOverdrawn() const { return credit_ns_ < -2 * share_ * kSecondNs; }

double Throttle::ShareAwake(int64_t now_ns) const {
  const int64_t rested_ns = rested_ns_ + (resting() ? now_ns - rest_start_ns_ : 0);
  if (rested_ns == 0) return 1;
  const int64_t awake_ns = now_ns - start_ns_ - rested_ns;
  // The cost is modelled, so it is not allowed to explain all of the time awake.
  const auto own_ns = static_cast<double>(std::max(awake_ns - spent_ns_, awake_ns / 10));
  return own_ns / (own_ns + static_cast<double>(rested_ns));
}

bool RateLimit::Take(int64_t now_ns) {
  const auto now = static_cast<double>(now_ns);
  if (full_at_ns_ - now > 10 * kSecondNs - interval_ns_) return false;
  full_at_ns_ = std::max(full_at_ns_, now) + interval_ns_;
  return true;
}

}  // namespace frametap::probe
