#include "agent/uplink/tick_scale.h"

#include <chrono>
#include <thread>

#include "agent/buffer/clock.h"

namespace frametap::uplink {
namespace {

struct Reading {
  uint64_t ticks;
  int64_t ns;
};

// The closest of a few tries, in case one is interrupted.
Reading ReadTogether(clockid_t clock) {
  Reading best{};
  uint64_t best_spread = UINT64_MAX;
  for (int tries = 0; tries < 3; ++tries) {
    const uint64_t before = buffer::Ticks();
    const int64_t ns = buffer::ReadClockNs(clock);
    const uint64_t spread = buffer::Ticks() - before;
    if (spread < best_spread) {
      best_spread = spread;
      best = {before + spread / 2, ns};
    }
  }
  return best;
}

Reading ReadOrigin() {
  const Reading origin = ReadTogether(CLOCK_MONOTONIC);
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return origin;
}

}  // namespace

TickScale TickScale::Measure() {
  static const Reading origin = ReadOrigin();
  const Reading steady = ReadTogether(CLOCK_MONOTONIC);
  const Reading wall = ReadTogether(CLOCK_REALTIME);
  return {wall.ticks, wall.ns,
          static_cast<double>(steady.ns - origin.ns) /
              static_cast<double>(steady.ticks - origin.ticks)};
}

}  // namespace frametap::uplink
