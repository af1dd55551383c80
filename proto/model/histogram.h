// The buckets of duration histograms: eight for each power of two, so the middle of a bucket is
// within 6.25% of any duration in it. Bucket numbers are stored, so they must never change.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace frametap {

// The last bucket starts at about 36 hours and takes everything longer.
inline constexpr uint32_t kBucketCount = 360;

constexpr uint32_t BucketOf(uint64_t ns) {
  const auto shift = static_cast<uint32_t>(std::bit_width(ns | 8)) - 4;
  return std::min(shift * 8 + static_cast<uint32_t>(ns >> shift), kBucketCount - 1);
}

// The shortest duration in a bucket.
constexpr uint64_t BucketStart(uint32_t bucket) {
  return bucket < 8 ? bucket : uint64_t{8 + bucket % 8} << (bucket / 8 - 1);
}

static_assert(BucketOf(7) == 7 && BucketOf(15) == 15 && BucketOf(17) == 16);
static_assert(BucketOf(BucketStart(200)) == 200 && BucketOf(BucketStart(200) - 1) == 199);

}  // namespace frametap
