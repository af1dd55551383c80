#pragma once

#include <cstdint>

#include "server/store/sqlite/connection.h"
#include "server/store/store.h"

namespace frametap::sqlite {

// Stores the batch's crash, if it has one, in the write transaction that claims the batch.
absl::Status InsertCrash(Connection& connection, const v1::Batch& batch, int64_t series);

// As Store's method of this name, in a read transaction.
absl::StatusOr<uint64_t> ScanCrashes(Connection& connection, const Filter& filter,
                                     Store::Visitor<v1::Batch> visit);

}  // namespace frametap::sqlite
