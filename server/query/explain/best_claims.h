// The strongest claim about one aspect of one path.
#pragma once

#include <optional>

#include "server/query/explain/claim.h"

namespace frametap::explain {

struct Trial {
  // Whether the aspect varies at all, so that there was anything to try.
  bool was_made = false;
  // Absent if none is marked.
  std::optional<Claim> best;
};

// `absent` has the rows that are known to have nothing at the path; no claim holds for them.

// For kType and kValue: one of a few, or anything but one.
Trial TryCategories(const PathIndex& index, const PathNode& node, Aspect aspect,
                    const RowSet& absent);

// For kNumber and kLength: at least a bound, or at most one if `inverted`.
Trial TryBounds(const PathIndex& index, const PathNode& node, Aspect aspect, bool inverted,
                const RowSet& absent);

}  // namespace frametap::explain
