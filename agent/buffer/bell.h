#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "agent/buffer/clock.h"

namespace frametap::buffer {

// Sleeps while the word holds `seen`. May return early.
inline void WaitOnWord(std::atomic<uint32_t>& word, uint32_t seen, int64_t timeout_ns) {
  if (timeout_ns <= 0) return;
  const timespec timeout{timeout_ns / kNsPerSecond, timeout_ns % kNsPerSecond};
  syscall(SYS_futex, &word, FUTEX_WAIT, seen, &timeout, nullptr, 0);
}

// Wakes one sleeper, in this process or another. It is no lock: nobody waits for the ringer, and
// it needs no descriptor, which the application might close.
class Bell {
 public:
  // Read this before looking for work, and pass it to Wait, so that no ring is missed.
  uint32_t rings() const { return rings_.load(std::memory_order_acquire); }

  void Ring() {
    rings_.fetch_add(1, std::memory_order_release);
    syscall(SYS_futex, &rings_, FUTEX_WAKE, 1, nullptr, nullptr, 0);
  }

  // May return early.
  void Wait(uint32_t rings_seen, int64_t timeout_ns) { WaitOnWord(rings_, rings_seen, timeout_ns); }

 private:
  std::atomic<uint32_t> rings_;
};

}  // namespace frametap::buffer
