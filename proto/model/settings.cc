#include "proto/model/settings.h"

#include <utility>

namespace frametap {

std::string_view Settings::Source(const OptionSpec& spec) const {
  const auto found = sources_.find(&spec);
  return found == sources_.end() ? std::string_view("default") : found->second;
}

Problem Settings::Set(const OptionSpec& spec, const Strings& items, std::string source) {
  if (Problem problem = spec.Parse(items, options_)) return problem;
  sources_[&spec] = std::move(source);
  return std::nullopt;
}

void Settings::Discard(const OptionSpec& spec) {
  spec.Copy(Options(), options_);
  sources_.erase(&spec);
}

Problem Settings::Overlay(const Settings& higher) {
  for (const auto& [spec, source] : higher.sources_) {
    if (!spec->rule.is_additive || !IsSet(*spec)) {
      spec->Copy(higher.options_, options_);
      sources_[spec] = source;
      continue;
    }
    Strings items = spec->Items(options_);
    for (std::string& item : spec->Items(higher.options_)) {
      std::erase(items, item);
      items.push_back(std::move(item));
    }
    if (Problem problem = Set(*spec, items, sources_[spec] + ", " + source)) {
      return source + ": " + *problem;
    }
  }
  return std::nullopt;
}

}  // namespace frametap
