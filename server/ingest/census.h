#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace frametap {

namespace v1 {
class Batch;
}

// Counts the services, sets of labels and processes that have reported within the last hour, and
// keeps new ones out at a limit. A process that has ended no longer counts. Thread-safe.
class Census {
 public:
  struct Limits {
    size_t services = 1000;
    size_t label_sets = 10'000;  // Of one service.
    size_t processes = 200'000;
  };

  explicit Census(Limits limits) : limits_(limits) {}

  // `batch` is valid.
  absl::Status Admit(const v1::Batch& batch, absl::Time now);

 private:
  using LastSeen = absl::flat_hash_map<uint64_t, absl::Time>;

  void ForgetOld(absl::Time now);

  const Limits limits_;
  std::mutex mutex_;
  absl::flat_hash_map<std::string, LastSeen> label_sets_;  // By service, and then by hash.
  LastSeen processes_;
  absl::Time last_forgotten_;
};

}  // namespace frametap
