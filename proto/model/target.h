#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace frametap {

// The code that a probe or a query is about: `package.module.Class.method`, a glob of that with `*`
// and `?`, or `path/file.py:LINE`. Immutable.
class Target {
 public:
  // On failure, `error` gives the position and what was expected.
  static std::optional<Target> Parse(std::string_view text, std::string* error);

  // The name, the glob, or the file's path.
  const std::string& pattern() const { return pattern_; }
  // Zero unless the target is a line.
  uint32_t line() const { return line_; }
  bool is_glob() const { return line_ == 0 && pattern_.find_first_of("*?") != std::string::npos; }

  // `.<locals>` may be left out of a nested function's name. False if the target is a line.
  bool MatchesName(std::string_view name) const;

  // Whether the file's path ends with the target's, in whole components. False unless it is a line.
  bool MatchesFile(std::string_view file) const;

 private:
  std::string pattern_;
  uint32_t line_ = 0;
};

}  // namespace frametap
