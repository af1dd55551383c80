// Where two stored values differ. What was cut or redacted is unknown: it is never equal, different
// or missing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "proto/model/access_path.h"
#include "proto/model/values.h"

namespace frametap {

// The same place in the two values. One path's last step is missing if that side has nothing there.
struct Mismatch {
  AccessPath a;
  AccessPath b;
};

struct Differences {
  // Depth first.
  std::vector<Mismatch> mismatches;
  // Places that could not be compared. The values are equal only if both lists are empty.
  std::vector<AccessPath> unknown;
};

// Stops after `limit` mismatches. Paths are relative to `a` and `b`, which may be whole lists.
Differences Diff(const Value& a, const Value& b, size_t limit = SIZE_MAX);

}  // namespace frametap
