#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace frametap {

// Lets a few heavy queries run at once, and the rest wait in order. Thread-safe.
class Turnstile {
 public:
  Turnstile(size_t max_running, size_t max_waiting)
      : max_running_(max_running), max_waiting_(max_waiting) {}

  // After OK, call Leave(). Refuses at once if the queue is full.
  absl::Status Enter(absl::Duration patience);
  void Leave();

 private:
  void Publish();

  const size_t max_running_;
  const size_t max_waiting_;
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t running_ = 0;
  std::list<char> waiting_;  // Only a place in it matters.
};

}  // namespace frametap
