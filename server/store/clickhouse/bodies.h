// The tables of large rows are read in two steps: a list in the order wanted, and then the bodies,
// a few at a time. Sorting the bodies themselves would read them all.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "server/store/clickhouse/cluster.h"
#include "server/store/store.h"

namespace frametap::clickhouse {

struct Head {
  int64_t time_ns = 0;
  uint64_t agent = 0;
  uint64_t sequence = 0;
  uint64_t position = 0;
  uint64_t bytes = 0;

  auto Name() const { return std::tuple(agent, sequence, position); }
};

// Each row once, however often it was sent. `order` may end with a LIMIT.
absl::StatusOr<std::vector<Head>> ReadHeads(Cluster& cluster, std::string_view table,
                                            std::string_view condition, std::string_view order);

// Leaves out those that have expired since. Gives whether more are wanted.
absl::StatusOr<bool> VisitBodies(Cluster& cluster, std::string_view table, std::string_view service,
                                 std::span<const Head> heads,
                                 Store::Visitor<Head, std::string_view> visit);

}  // namespace frametap::clickhouse
