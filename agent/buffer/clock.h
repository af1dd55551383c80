// The clock of records: the cheapest counter the machine has. Only the uplink converts it.
#pragma once

#include <cstdint>
#include <ctime>

namespace frametap::buffer {

inline constexpr int64_t kNsPerSecond = 1'000'000'000;

inline int64_t ReadClockNs(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kNsPerSecond + time.tv_nsec;
}

inline int64_t NowNs() { return ReadClockNs(CLOCK_MONOTONIC); }

// A tick is at least about a nanosecond, so the 42 bits that a record keeps span over an hour.
inline uint64_t Ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc() >> 3;
#elif defined(__aarch64__)
  uint64_t counter = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(counter));
  return counter;
#else
  return ReadClockNs(CLOCK_MONOTONIC);
#endif
}

}  // namespace frametap::buffer
