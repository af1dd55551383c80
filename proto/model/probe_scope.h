#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/model/options.h"
#include "proto/model/target.h"

namespace frametap {

// Starts the detail of a probe that is armed on only some of the functions that it names.
inline constexpr std::string_view kPartlyRefused = "partly refused: ";

// The functions whose values a service lets be captured, by `probe_allow` and `probe_deny`. A rule
// covers what its name or glob matches, and all that is defined inside that. Immutable.
class ProbeScope {
 public:
  // On failure, says why in `error`.
  static std::optional<ProbeScope> Compile(const Options& options, std::string* error);

  bool IsLimited() const { return !allowed_.empty() || !denied_.empty(); }

  // Why the function with this full name is out of bounds. Empty if it is not.
  std::string Refusal(std::string_view name) const;
  // The same if that can be told of all that the target could match.
  std::string Refusal(const Target& target) const;

 private:
  struct Rule {
    std::string text;
    std::vector<Target> targets;

    bool Covers(std::string_view name) const;
  };

  std::vector<Rule> allowed_;
  std::vector<Rule> denied_;
};

}  // namespace frametap
