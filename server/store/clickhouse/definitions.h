#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "server/store/clickhouse/cluster.h"
#include "server/store/store.h"

namespace frametap::clickhouse {

// Functions and sets of labels. Their ids are hashes of their contents, so what this collector has
// written or read is remembered, up to a bound. Thread-safe.
class Definitions {
 public:
  explicit Definitions(Cluster& cluster) : cluster_(cluster) {}

  // Stores each once a day, so that it outlasts the data that names it.
  absl::Status Store(std::span<const v1::ConnectRequest* const> requests, int64_t now_unix_ns);

  absl::StatusOr<absl::flat_hash_map<uint64_t, v1::Function>> ReadFunctions(
      std::span<const uint64_t> ids);

 private:
  Cluster& cluster_;
  std::mutex mutex_;
  absl::flat_hash_set<std::pair<uint64_t, int64_t>> written_;  // By id and day.
  absl::flat_hash_map<uint64_t, v1::Function> read_;
};

}  // namespace frametap::clickhouse
