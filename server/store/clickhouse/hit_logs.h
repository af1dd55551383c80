// The hits of probes, in an order that a reader can go on in.
//
// No collector sees all hits as they are stored, so the one that first reads a run gives it its
// rank, and stores that for any other. Hits past a probe's limit are stored, but not listed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "server/store/clickhouse/cluster.h"
#include "server/store/store.h"

namespace frametap::clickhouse {

// As Store's methods. Thread-safe.
class HitLogs {
 public:
  explicit HitLogs(Cluster& cluster) : cluster_(cluster) {}

  absl::Status Open(uint64_t probe_id, uint64_t max_hits);
  absl::StatusOr<uint64_t> Count(uint64_t probe_id);
  absl::Status Scan(uint64_t probe_id, uint64_t skip, Store::Visitor<StoredSnapshot> visit);

 private:
  class Log;

  absl::StatusOr<std::shared_ptr<Log>> LogOf(uint64_t probe_id);

  Cluster& cluster_;
  std::mutex mutex_;
  std::map<uint64_t, std::pair<std::shared_ptr<Log>, int64_t>> logs_;  // With their last use.
};

}  // namespace frametap::clickhouse
