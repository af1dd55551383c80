#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "proto/model/path_pattern.h"
#include "server/query/explain/claim.h"

namespace frametap::explain {

// The most that it may be likely for an answer to name a cause where there is none.
inline constexpr double kFalseAlarmRate = 0.02;

struct Claims {
  // Whether such counts are too strong for chance, given everything that was tried.
  bool IsSignificant(const Claim& claim, const Contingency& counts) const {
    return counts.IsMarked() && Chance(claim, counts) < kFalseAlarmRate;
  }
  double Chance(const Claim& claim, const Contingency& counts) const {
    return std::exp(claim.LogChance(counts)) * static_cast<double>(trials);
  }

  // Significant, and best first.
  std::vector<Claim> found;
  uint64_t trials = 0;
  uint64_t paths = 0;
};

// Tries every aspect of every path, but for the `given` ones, by which the groups were chosen.
absl::StatusOr<Claims> SearchClaims(const PathIndex& index, std::span<const PathPattern> given,
                                    absl::FunctionRef<absl::Status()> interrupt);

}  // namespace frametap::explain
