// Reading snapshots, as Store's methods of the same names do.
#pragma once

#include "server/store/clickhouse/cluster.h"
#include "server/store/store.h"

namespace frametap::clickhouse {

absl::Status ScanSnapshots(Cluster& cluster, const Filter& filter,
                           Store::Visitor<v1::Snapshot> wanted,
                           Store::Visitor<StoredSnapshot> visit);
absl::Status FindSnapshot(Cluster& cluster, SnapshotId id, Store::Visitor<StoredSnapshot> visit);
absl::Status FindErrorExample(Cluster& cluster, const Filter& filter, const v1::ErrorCount& error,
                              Store::Visitor<StoredSnapshot> visit);

}  // namespace frametap::clickhouse
