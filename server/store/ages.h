// The steps in which every engine keeps data, and the ages at which it gives up detail.
#pragma once

#include <array>
#include <cstdint>

#include "proto/model/limits.h"

namespace frametap {

inline constexpr int64_t kSecondNs = 1'000'000'000;
inline constexpr int64_t kMinuteNs = 60 * kSecondNs;
inline constexpr int64_t kHourNs = 60 * kMinuteNs;
inline constexpr int64_t kDayNs = 24 * kHourNs;

// The slots over which windows are summed, by tier. Each divides the next. The 2 s tier keeps the
// ragged ends of a range cheap for a fleet. The tiers' numbers are stored.
inline constexpr std::array<int64_t, 6> kSlotNs = {1,         2 * kSecondNs,  10 * kSecondNs,
                                                   kMinuteNs, 10 * kMinuteNs, kHourNs};
inline constexpr int kMinuteTier = 3;
inline constexpr int kTopTier = kSlotNs.size() - 1;

// Calls that are older are kept only in steps of that length.
inline constexpr int64_t kAgeOfMinutesNs = 2 * kHourNs;
inline constexpr int64_t kAgeOfTenMinutesNs = kDayNs;
inline constexpr int64_t kAgeOfHoursNs = 4 * kDayNs;

// Rows that name a series or a function may be up to an hour later than its last mention, which for
// a function is rounded down to the hour. The rest is for clocks that differ.
inline constexpr int64_t kDefinitionMarginNs = 3 * kHourNs;
// An entry is put before the data that it describes.
inline constexpr int64_t kEntryMarginNs = kMaxProbeSeconds * kSecondNs + kDefinitionMarginNs;
inline constexpr int64_t kAuditAgeNs = 400 * kDayNs;

// Kinds of horizon: the times before which something is gone. Any other kind is the width of the
// slots that are left. The numbers are stored.
inline constexpr int64_t kAllData = 0;
inline constexpr int64_t kEvents = -1;

}  // namespace frametap
