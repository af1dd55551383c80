// Profile windows, and the coarser tiers over them.
//
// Tier 0 holds the windows as they came, each at the time of its end. Every other tier cuts time
// into slots, and a slot holds a service's sums: one per series, and one of them all.
//
// Slots are a cache. The transaction that stores a window deletes the slots over it and lists them
// as stale, and a slot is written whole, only if no window came while it was being computed. So a
// slot that is there is right, and where one is missing, a read takes the tier below.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "server/store/records.h"
#include "server/store/sqlite/connection.h"
#include "server/store/store.h"

namespace frametap::sqlite {

struct Slot {
  int tier = 0;
  int64_t start_ns = 0;
  std::string service;

  auto operator<=>(const Slot&) const = default;
};

// The new contents of a slot.
struct SlotSums {
  int64_t stamp = 0;  // Changes with every window that comes.
  std::vector<std::pair<int64_t, PackedProfile>> by_series;
};

// Both run in one write transaction. `touched` gathers the slots to invalidate.
absl::Status InsertWindows(Connection& connection, const v1::Batch& batch, int64_t series,
                           std::set<Slot>& touched);
absl::Status InvalidateSlots(Connection& connection, const std::set<Slot>& slots);

// Runs in a read transaction.
absl::StatusOr<v1::Profile> MergeWindows(Connection& connection, const Filter& filter,
                                         ProfileParts parts, Interrupt interrupt);

// The stale slots whose time is over, finest first.
absl::StatusOr<std::vector<Slot>> DueSlots(Connection& connection, int64_t now_unix_ns);
// Runs in a read transaction.
absl::StatusOr<SlotSums> SumSlot(Connection& connection, const Slot& slot, Interrupt interrupt);
// Runs in a write transaction. Does nothing if the sums are out of date.
absl::Status FillSlot(Connection& connection, const Slot& slot, const SlotSums& sums);
// Runs in a write transaction. Makes the sums of a slot that is there its only windows.
absl::Status CollapseSlot(Connection& connection, const Slot& slot);

}  // namespace frametap::sqlite
