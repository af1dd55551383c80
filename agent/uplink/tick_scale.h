#pragma once

#include <cstdint>

namespace frametap::uplink {

// Converts the ticks of records (buffer/clock.h) to time.
class TickScale {
 public:
  // Compares the clocks. The rate gets more exact the longer the uplink has run.
  static TickScale Measure();

  constexpr TickScale(uint64_t ticks, int64_t unix_ns, double ns_per_tick)
      : ticks_(ticks),
        unix_ns_(unix_ns),
        ns_per_tick_(ns_per_tick),
        fixed_rate_(static_cast<uint64_t>(ns_per_tick * (1 << kFractionBits))) {}

  double ns_per_tick() const { return ns_per_tick_; }
  int64_t measured_unix_ns() const { return unix_ns_; }

  // Quick, and exact enough for a histogram.
  uint64_t RoughNs(uint64_t ticks) const { return ticks * fixed_rate_ >> kFractionBits; }

  uint64_t Ns(uint64_t ticks) const {
    return static_cast<int64_t>(static_cast<double>(static_cast<int64_t>(ticks & kLongest)) *
                                ns_per_tick_);
  }

  int64_t UnixNs(uint64_t ticks) const {
    return ticks >= ticks_ ? unix_ns_ + static_cast<int64_t>(Ns(ticks - ticks_))
                           : unix_ns_ - static_cast<int64_t>(Ns(ticks_ - ticks));
  }

 private:
  static constexpr int kFractionBits = 12;
  // Years, yet a damaged record cannot overflow a conversion.
  static constexpr uint64_t kLongest = (uint64_t{1} << 55) - 1;

  uint64_t ticks_;
  int64_t unix_ns_;
  double ns_per_tick_;
  uint64_t fixed_rate_;
};

}  // namespace frametap::uplink
