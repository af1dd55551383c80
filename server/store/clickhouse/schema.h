// The tables. docs/scaling.md describes them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "server/store/ages.h"
#include "server/store/clickhouse/cluster.h"

namespace frametap::clickhouse {

// What a table's rows are, which decides when they expire.
enum class Contents { kData, kDefinitions, kEntries, kAudit, kHorizons };

struct Table {
  std::string_view name;
  std::string columns;
  std::string_view order;
  std::string_view shard_by = "agent";
  std::string_view engine = "Replacing";  // The kind of MergeTree.
  std::string_view engine_argument;
  int64_t partition_ns = kDayNs;  // Of `time_ns`.
  int granularity = 8192;         // Less marks a table of large rows.
  Contents contents = Contents::kData;
};

std::span<const Table> Tables();

// The table that holds one server's rows. In a cluster, `table.name` stands for those of all.
std::string LocalName(const Cluster& cluster, const Table& table);

// Creates what is missing on each server. Refuses, untouched, a database that holds anything else.
absl::StatusOr<std::unique_ptr<Cluster>> OpenDatabase(const Address& address);

}  // namespace frametap::clickhouse
