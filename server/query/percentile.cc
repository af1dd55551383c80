#include "server/query/percentile.h"

#include <numeric>

#include "proto/model/histogram.h"

namespace frametap {

std::optional<v1::Percentile> EstimatePercentile(HistogramRow ended, HistogramRow cut,
                                                 double share) {
  constexpr double kRoundingError = 1e-12;
  double in_sight = std::accumulate(ended.counts.begin(), ended.counts.end(), 0.0) +
                    std::accumulate(cut.counts.begin(), cut.counts.end(), 0.0);
  if (in_sight == 0) return std::nullopt;

  v1::Percentile percentile;
  double still_running = 1;
  size_t next_cut = 0;
  for (size_t entry = 0; entry < ended.buckets.size(); ++entry) {
    const uint32_t bucket = ended.buckets[entry];
    // Within a bucket, the calls that were cut are taken to have outlasted those that ended.
    for (; next_cut < cut.buckets.size() && cut.buckets[next_cut] < bucket; ++next_cut) {
      in_sight -= static_cast<double>(cut.counts[next_cut]);
    }
    const auto count = static_cast<double>(ended.counts[entry]);
    still_running *= count < in_sight ? 1 - count / in_sight : 0;
    in_sight -= count;
    percentile.set_ns((BucketStart(bucket) + BucketStart(bucket + 1)) / 2);
    if (still_running <= 1 - share + kRoundingError) return percentile;
  }
  if (!cut.buckets.empty()) {
    percentile.set_ns(BucketStart(cut.buckets.back()));
    percentile.set_lower_bound(true);
  }
  return percentile;
}

}  // namespace frametap
