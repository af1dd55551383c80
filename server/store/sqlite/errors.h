// Error reports. Most have no counts, so the time that they cover is kept apart from those: a
// report that is like the agent's one before only lengthens a row. Counts are kept for each report,
// and are also added to the sums of its minute and its hour.
#pragma once

#include <cstdint>

#include "server/store/sqlite/connection.h"
#include "server/store/store.h"

namespace frametap::sqlite {

// Runs in the write transaction that claims the batch, so nothing is added twice.
absl::Status InsertErrorReports(Connection& connection, const v1::Batch& batch, int64_t series);

// As Store's methods of these names. They run in a read transaction.
absl::Status ScanErrorSums(Connection& connection, const Filter& filter,
                           Store::Visitor<ErrorSum> visit);
absl::Status ScanErrorSight(Connection& connection, const Filter& filter,
                            Store::Visitor<ErrorSight> visit);

}  // namespace frametap::sqlite
