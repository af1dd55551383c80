#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "server/query/explain/path_index.h"

namespace frametap::explain {

enum class Aspect : uint8_t { kPresence, kType, kValue, kNumber, kLength };

// Something that may hold at a path. Under a `[*]` it holds for a call if it does for one item.
struct Claim {
  // The logarithm of the chance of so strong a claim about this aspect of this path.
  double LogChance(const Contingency& counts) const { return counts.LogChance() + std::log(tries); }

  const PathNode* node = nullptr;
  Aspect aspect = Aspect::kPresence;
  // Missing for present, `!=` for `==`, and `<=` for `>=`.
  bool inverted = false;
  // What it compares with: any of some values, or one type or bound.
  std::vector<const Sighting*> operands;
  RowSet matching;
  RowSet judged;
  Contingency counts;
  // How many claims it is the best of.
  double tries = 1;
};

inline std::optional<uint64_t> CategoryOf(const Sighting& sighting, Aspect aspect) {
  return aspect == Aspect::kType ? sighting.Type() : sighting.Identity();
}

inline std::optional<double> MeasureOf(const Sighting& sighting, Aspect aspect) {
  return aspect == Aspect::kLength ? sighting.Length() : sighting.Number();
}

// The sighting of one row with the largest measure, or the smallest if `inverted`. May be null.
inline const Sighting* Extreme(std::span<const Sighting> row, Aspect aspect, bool inverted) {
  const Sighting* best = nullptr;
  double best_measure = 0;
  for (const Sighting& sighting : row) {
    const std::optional<double> measure = MeasureOf(sighting, aspect);
    if (measure && (!best || (inverted ? *measure < best_measure : *measure > best_measure))) {
      best = &sighting;
      best_measure = *measure;
    }
  }
  return best;
}

}  // namespace frametap::explain
