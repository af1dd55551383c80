// The mangled string is `v1`, then `~name.item` for each item of each option. In an item, `-` and
// two hex digits stand for any byte but a letter, a digit, `_` or `.`. Options go by name, so a
// string stays readable when more are declared.
#include <charconv>
#include <map>

#include "proto/model/ascii.h"
#include "proto/model/option_table.h"
#include "proto/model/options.h"
#include "proto/model/settings.h"

namespace frametap {
namespace {

constexpr std::string_view kVersion = "v1";

void AppendEscaped(std::string_view item, std::string& text) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  for (const char c : item) {
    if (ascii::IsLetter(c) || ascii::IsDigit(c) || c == '_' || c == '.') {
      text += c;
    } else {
      const auto byte = static_cast<unsigned char>(c);
      text += {'-', kHex[byte >> 4], kHex[byte & 15]};
    }
  }
}

std::optional<std::string> Unescape(std::string_view text) {
  std::string item;
  for (size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '-') {
      if (text.size() - i < 3) return std::nullopt;
      const char* digits = &text[i + 1];
      if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return std::nullopt;
      i += 2;
    }
    item += static_cast<char>(byte);
  }
  return item;
}

template <class Predicate>
std::string MangleIf(const Options& options, Predicate include) {
  std::string text(kVersion);
  for (const OptionSpec& spec : AllOptions()) {
    if (!include(spec)) continue;
    Strings items = spec.Items(options);
    if (items.empty()) items.emplace_back();
    for (const std::string& item : items) {
      text.append("~").append(spec.name).append(".");
      AppendEscaped(item, text);
    }
  }
  return text;
}

}  // namespace

std::string Mangle(const Options& options) {
  return MangleIf(options, [&](const OptionSpec& spec) { return !spec.IsDefault(options); });
}

std::string MangleLimits(const Options& options) {
  return MangleIf(options, [&](const OptionSpec& spec) {
    return spec.rule.is_capture_limit && !spec.IsDefault(options);
  });
}

std::string Settings::Mangle() const {
  return MangleIf(options_, [&](const OptionSpec& spec) { return IsSet(spec); });
}

Problem Settings::Demangle(std::string_view text, const std::string& source) {
  constexpr std::string_view kMalformed = "this is not a string of options that Frametap wrote";
  if (text.substr(0, text.find('~')) != kVersion) return std::string(kMalformed);
  text.remove_prefix(kVersion.size());
  std::map<const OptionSpec*, Strings> given;
  while (!text.empty()) {
    const std::string_view entry = text.substr(0, text.find('~', 1)).substr(1);
    text.remove_prefix(entry.size() + 1);
    const size_t dot = entry.find('.');
    if (dot == std::string_view::npos) return std::string(kMalformed);
    // Skipping a newer version's option could skip a redaction rule.
    const OptionSpec* spec = FindOption(entry.substr(0, dot));
    if (spec == nullptr) return UnknownOption(entry.substr(0, dot));
    const std::optional<std::string> item = Unescape(entry.substr(dot + 1));
    if (!item) return std::string(kMalformed);
    given[spec].push_back(*item);
  }
  for (const auto& [spec, items] : given) {
    if (Problem problem = Set(*spec, items, source)) return problem;
  }
  return std::nullopt;
}

std::optional<Options> Demangle(std::string_view text, std::string* error) {
  Settings settings;
  if (const Problem problem = settings.Demangle(text, "mangled")) {
    *error = *problem;
    return std::nullopt;
  }
  return settings.options();
}

}  // namespace frametap
