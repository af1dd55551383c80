// The buckets of duration histograms: eight for each power of two, so the middle of a bucket is
// within 6.25% of any duration in it. Bucket numbers are stored, so they must never change.
#pragma once

#include <bit>
#include <cstdint>

namespace frametap {

// The last bucket starts at about 36 hours and takes everything longer.
inline constexpr uint32_t kBucketCount = 360;

constexpr uint32_t BucketOf(uint64_t ns) {
  if (ns < 8) return ns;
  if (ns >= uint64_t{1} << (kBucketCount / 8 + 2)) return kBucketCount - 1;
  // A double's exponent and first three bits. Counting leading zeros is slower on some CPUs.
  const auto bits = std::bit_cast<uint64_t>(static_cast<double>(static_cast<int64_t>(ns)));
  return (bits >> 49) - (1023 + 2) * 8;
}

// The shortest duration in a bucket.
constexpr uint64_t BucketStart(uint32_t bucket) {
  return bucket < 8 ? bucket : uint64_t{8 + bucket % 8} << (bucket / 8 - 1);
}

static_assert(BucketOf((uint64_t{1} << 47) - 1) == kBucketCount - 1);
static_assert(BucketOf(7) == 7 && BucketOf(15) == 15 && BucketOf(17) == 16);
static_assert(BucketOf(BucketStart(200)) == 200 && BucketOf(BucketStart(200) - 1) == 199);

}  // namespace frametap
