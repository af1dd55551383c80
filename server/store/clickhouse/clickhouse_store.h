#pragma once

#include <memory>

#include "server/store/clickhouse/address.h"
#include "server/store/store.h"

namespace frametap {

// The shared store: a ClickHouse server or cluster, whose tables are created if they are missing.
absl::StatusOr<std::unique_ptr<Store>> OpenClickHouseStore(const clickhouse::Address& address);

}  // namespace frametap
