// Expiry by age and by size.
//
// Profiles lose detail first: a slot's sums take the place of the rows under them, as windows in
// the middle of the slot. Slots thus stay a cache over windows, and late batches are still counted.
// When the store is too large, all ages are shortened by one factor until it fits.
//
// Each transaction that takes something away also notes that in `horizons`, for answers to report.
#pragma once

#include <cstdint>

#include "server/store/sqlite/connection.h"
#include "server/store/store.h"

namespace frametap::sqlite {

// Runs its argument in a write transaction.
using Transactor = absl::FunctionRef<absl::Status(absl::FunctionRef<absl::Status(Connection&)>)>;

// What one call leaves for the next.
struct RetentionState {
  double age_share = 1;  // That factor.
  int64_t last_search_unix_ns = 0;
};

// `reader` is in no transaction.
absl::Status ApplyRetention(Connection& reader, Transactor write, const Retention& retention,
                            int64_t now_unix_ns, RetentionState& state);

// Runs in a read transaction.
absl::StatusOr<Expiry> ExpiryOf(Connection& connection, const Filter& filter);

}  // namespace frametap::sqlite
