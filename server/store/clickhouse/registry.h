// The registry, as versions of entries. The highest version of each counts.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/clickhouse/cluster.h"
#include "server/store/store.h"

namespace frametap::clickhouse {

// With no value, it deletes.
absl::Status PutEntry(Cluster& cluster, Registry kind, std::string_view service, uint64_t key,
                      std::optional<std::string_view> value);

// With a key, that entry alone.
absl::StatusOr<std::vector<std::string>> ReadEntries(Cluster& cluster, Registry kind,
                                                     std::string_view service,
                                                     std::optional<uint64_t> key = std::nullopt);

absl::StatusOr<std::vector<uint64_t>> KeysPutSince(Cluster& cluster, Registry kind,
                                                   int64_t unix_ns);

absl::StatusOr<std::vector<Shelf>> ReadShelves(Cluster& cluster, std::span<const Registry> kinds);

}  // namespace frametap::clickhouse
