// Paths as users type them in `--capture` and in conditions: `[*]` matches any item or key, and
// `[1]` matches the item 1 or the key 1.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/model/access_path.h"

namespace frametap {

struct PatternStep {
  // `length` is the true length of the step's container, from which `[-1]` counts back.
  bool Matches(StepView child, uint64_t length) const;
  bool operator==(const PatternStep&) const = default;

  // Empty for `[*]`.
  std::optional<AccessStep> step;
};

struct PathPattern {
  // On failure, `error` says what was expected, and where.
  static std::optional<PathPattern> Parse(std::string_view text, std::string* error = nullptr);
  // Reads at least one step, and stops before the first thing that is not a step.
  static std::optional<PathPattern> ParsePrefix(TextCursor& cursor);

  std::string ToString() const;
  bool operator==(const PathPattern&) const = default;

  std::vector<PatternStep> steps;
};

}  // namespace frametap
