// Snapshots. A row holds a run of one batch's, since they compress far better together.
#pragma once

#include <cstdint>

#include "server/store/sqlite/connection.h"
#include "server/store/store.h"

namespace frametap::sqlite {

absl::Status InsertSnapshots(Connection& connection, const v1::Batch& batch, int64_t series);

// As Store's methods of these names. They need no transaction.
absl::Status ScanSnapshots(Connection& connection, const Filter& filter,
                           Store::Visitor<uint64_t> wanted, Store::Visitor<StoredSnapshot> visit);
absl::Status FindSnapshot(Connection& connection, SnapshotId id,
                          Store::Visitor<StoredSnapshot> visit);

}  // namespace frametap::sqlite
