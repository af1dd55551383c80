#pragma once

#include <cstdint>
#include <vector>

#include "server/query/explain/claim.h"

namespace frametap::explain {

// When the chosen calls come in a burst, every counter and timestamp sets them apart. This knows
// those by their moving one way over time.
class ClockDetector {
 public:
  explicit ClockDetector(const PathIndex& index);

  // Whether the claim says no more than when the calls were made.
  bool OnlyTellsTime(const Claim& claim) const;

 private:
  bool MovesOneWay(const Claim& claim) const;

  const PathIndex& index_;
  std::vector<uint32_t> rows_in_order_;  // By process, and then by time.
};

}  // namespace frametap::explain
