// Reads snapshots, from the rows that snapshot_runs.h writes.
#pragma once

#include <cstdint>

#include "server/store/sqlite/connection.h"
#include "server/store/store.h"

namespace frametap::sqlite {

// As Store's methods of these names. They need no transaction.
absl::Status ScanSnapshots(Connection& connection, const Filter& filter,
                           Store::Visitor<v1::Snapshot> wanted,
                           Store::Visitor<StoredSnapshot> visit);
absl::Status FindSnapshot(Connection& connection, SnapshotId id,
                          Store::Visitor<StoredSnapshot> visit);
absl::Status ScanHits(Connection& connection, uint64_t probe_id, uint64_t skip,
                      Store::Visitor<StoredSnapshot> visit);
absl::Status FindErrorExample(Connection& connection, const Filter& filter,
                              const v1::ErrorCount& error, Store::Visitor<StoredSnapshot> visit);

}  // namespace frametap::sqlite
