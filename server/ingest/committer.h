#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "server/store/store.h"

namespace frametap {

// Appends the requests of all streams to the store in groups, so that many share one sync.
// Thread-safe. Its destructor commits what is still waiting.
class Committer {
 public:
  struct Submission {
    v1::ConnectRequest request;  // Screened.
    size_t bytes = 0;
    // Called on the committer's thread, in the order of submission. OK means durable.
    std::function<void(const absl::Status&)> done;
  };

  explicit Committer(Store& store);

  // Never blocks or refuses. Callers hold back while IsBusy().
  void Submit(Submission submission);
  bool IsBusy() const;

 private:
  void Run(const std::stop_token& stop);
  std::vector<Submission> TakeGroup(const std::stop_token& stop);

  Store& store_;
  std::atomic<size_t> waiting_bytes_ = 0;
  std::mutex mutex_;
  std::condition_variable_any submitted_;
  std::vector<Submission> waiting_;
  std::jthread thread_;
};

}  // namespace frametap
