// frametap.toml: one key per option, at the top or under [frametap].
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "proto/model/ascii.h"
#include "proto/model/option_sources.h"
#include "proto/model/units.h"

namespace frametap {
namespace {

std::string Place(const std::string& file, const toml::source_region& region) {
  return file + ":" + std::to_string(region.begin.line);
}

// As it would be typed in a variable. A float is never a name: 1.10 would turn into 1.1.
std::optional<std::string> ScalarText(const toml::node& node, const OptionSpec& spec) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  const auto* real = node.as_floating_point();
  if (real == nullptr || !spec.TakesNumber()) return std::nullopt;
  return FormatDecimal(real->get());
}

std::optional<Strings> Items(const toml::node& node, const OptionSpec& spec) {
  Strings items;
  const auto add = [&](const std::string& prefix, const toml::node& value) {
    const std::optional<std::string> text = ScalarText(value, spec);
    if (text) items.push_back(prefix + *text);
    return text.has_value();
  };
  if (const auto* array = node.as_array()) {
    for (const toml::node& item : *array) {
      if (!add("", item)) return std::nullopt;
    }
  } else if (const auto* table = node.as_table(); table && spec.rule.kind == OptionKind::kPairs) {
    for (const auto& [key, value] : *table) {
      if (!add(std::string(key.str()) + "=", value)) return std::nullopt;
    }
  } else {
    return add("", node) ? std::optional(spec.Split(items[0])) : std::nullopt;
  }
  return items;
}

Problem ReadEntry(const toml::key& key, const toml::node& node, const std::string& file,
                  Settings& settings) {
  const std::string place = Place(file, key.source());
  const OptionSpec* spec = FindOptionAsTyped(key.str());
  if (spec == nullptr) return place + ": " + UnknownOption(key.str());
  const std::string name(spec->name);
  if (settings.IsSet(*spec)) {
    return place + ": " + name + " is also set at " + std::string(settings.Source(*spec));
  }
  const std::optional<Strings> items = Items(node, *spec);
  if (!items) {
    return place + ": " + name + " cannot take this kind of value: use " + spec->Expected() +
           ", with text and dotted keys in quotes";
  }
  if (Problem problem = settings.Set(*spec, *items, place)) return place + ": " + *problem;
  return std::nullopt;
}

}  // namespace

Problem ReadToml(std::string_view text, const std::string& file, Settings& settings) {
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) {
    return Place(file, parsed.error().source()) + ": " +
           ascii::Excerpt(parsed.error().description(), 200) +
           " (the file must be TOML in UTF-8, with values like \"64MB\" in quotes)";
  }
  for (const auto& [key, node] : parsed.table()) {
    if (ascii::Lower(key.str()) != "frametap" || !node.is_table()) {
      if (Problem problem = ReadEntry(key, node, file, settings)) return problem;
      continue;
    }
    for (const auto& [inner_key, inner_node] : *node.as_table()) {
      if (Problem problem = ReadEntry(inner_key, inner_node, file, settings)) return problem;
    }
  }
  return std::nullopt;
}

}  // namespace frametap
