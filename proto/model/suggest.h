// Near names, for messages about a name that doesn't exist.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace frametap {

// Up to `limit` of `known` that `name` may be a misspelling or a part of, nearest first.
std::vector<std::string> NearNames(std::string_view name, std::span<const std::string> known,
                                   size_t limit = 3);

// "did you mean a or b?", or nothing if no name is near.
std::string DidYouMean(std::string_view name, std::span<const std::string> known);

}  // namespace frametap
