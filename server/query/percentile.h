#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "frametap/v1/profile_query.pb.h"

namespace frametap {

// One row of a v1::Histograms.
struct HistogramRow {
  std::span<const uint32_t> buckets;
  std::span<const uint64_t> counts;
};

// The duration within which `share` of calls end, by the Kaplan-Meier estimator. A `cut` call is
// known to have lasted at least so long: dropping those, or taking them as ended, would make slow
// calls look rarer than they are. Nothing if both are empty.
std::optional<v1::Percentile> EstimatePercentile(HistogramRow ended, HistogramRow cut,
                                                 double share);

}  // namespace frametap
