#include "proto/model/probe_scope.h"

#include <algorithm>
#include <tuple>

#include "proto/model/ascii.h"

namespace frametap {
namespace {

std::string_view BeforeWildcard(const Target& target) {
  return std::string_view(target.pattern()).substr(0, target.pattern().find_first_of("*?"));
}

}  // namespace

bool ProbeScope::Rule::Covers(std::string_view name) const {
  return std::ranges::any_of(targets,
                             [name](const Target& each) { return each.MatchesName(name); });
}

std::optional<ProbeScope> ProbeScope::Compile(const Options& options, std::string* error) {
  ProbeScope scope;
  for (const auto& [option, texts, rules] :
       {std::tuple("probe_allow", &options.probe_allow, &scope.allowed_),
        std::tuple("probe_deny", &options.probe_deny, &scope.denied_)}) {
    for (const std::string& text : *texts) {
      std::string unused;
      // A bare module is no target, but what is inside it is one.
      const std::optional<Target> whole = Target::Parse(text, &unused);
      const std::optional<Target> inside =
          Target::Parse((whole ? whole->pattern() : text) + ".*", &unused);
      // A file's name would match nothing, and so deny nothing.
      if (!inside || text.ends_with(".py") || (whole && whole->line() != 0)) {
        *error = std::string(option) + " cannot be '" + ascii::Excerpt(text) +
                 "': use the name of a module, class or function, or a glob, such as shop.auth";
        return std::nullopt;
      }
      Rule& rule = rules->emplace_back(Rule{text, {*inside}});
      if (whole) rule.targets.push_back(*whole);
    }
  }
  return scope;
}

std::string ProbeScope::Refusal(std::string_view name) const {
  const auto covers = [name](const Rule& rule) { return rule.Covers(name); };
  if (const auto rule = std::ranges::find_if(denied_, covers); rule != denied_.end()) {
    return "the service's probe_deny has " + rule->text + ", which covers " + std::string(name);
  }
  if (allowed_.empty() || std::ranges::any_of(allowed_, covers)) return {};
  return "the service's probe_allow does not cover " + std::string(name);
}

std::string ProbeScope::Refusal(const Target& target) const {
  if (target.line() != 0) return {};
  // A rule that covers a glob's own text covers what it matches.
  std::string refusal = Refusal(target.pattern());
  const auto denies = [&target](const Rule& rule) { return rule.Covers(target.pattern()); };
  if (!target.is_glob() || std::ranges::any_of(denied_, denies)) return refusal;
  const auto may_overlap = [start = BeforeWildcard(target)](const Rule& rule) {
    const std::string_view other = BeforeWildcard(rule.targets.front());
    return start.starts_with(other) || other.starts_with(start);
  };
  return std::ranges::any_of(allowed_, may_overlap) ? "" : refusal;
}

}  // namespace frametap
