// Writes snapshots, a run to a row. Probes' hits and examples of errors are indexed on the way.
#pragma once

#include <cstdint>

#include "server/store/sqlite/connection.h"
#include "server/store/store.h"

namespace frametap::sqlite {

// Runs in a write transaction.
absl::Status InsertSnapshots(Connection& connection, const v1::Batch& batch, int64_t series);

}  // namespace frametap::sqlite
