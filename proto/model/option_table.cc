#include "proto/model/option_table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "proto/model/ascii.h"
#include "proto/model/limits.h"
#include "proto/model/path_pattern.h"
#include "proto/model/suggest.h"
#include "proto/model/target.h"
#include "proto/model/text_pattern.h"
#include "proto/model/token.h"
#include "proto/model/units.h"
#include "proto/model/utf8.h"

namespace frametap {
namespace {

constexpr uint64_t kKB = 1024;
constexpr uint64_t kMB = 1024 * kKB;
constexpr size_t kMaxListItems = 1000;
constexpr size_t kMaxItemBytes = 1024;
constexpr double kMinShare = 0.0001;
constexpr std::array<std::string_view, 3> kModeNames = {"auto", "all", "off"};

constexpr OptionRule Name(uint64_t bytes) { return {OptionKind::kName, "NAME", 0, bytes}; }
constexpr OptionRule Address() { return {OptionKind::kAddress, "ADDRESS", 0, kMaxItemBytes}; }
constexpr OptionRule Mode() { return {OptionKind::kMode, "auto|all|off"}; }
constexpr OptionRule File() { return {OptionKind::kName, "FILE", 0, kMaxItemBytes}; }
constexpr OptionRule Switch() { return {OptionKind::kSwitch, "true|false"}; }
constexpr OptionRule Share() { return {OptionKind::kShare, "SHARE"}; }
constexpr OptionRule List(std::string_view item) { return {OptionKind::kList, item}; }
constexpr OptionRule Count(uint64_t min, uint64_t max) {
  return {OptionKind::kCount, "N", min, max};
}
constexpr OptionRule Size(uint64_t min, uint64_t max) {
  return {OptionKind::kSize, "SIZE", min, max};
}
constexpr OptionRule SizeOrAuto(uint64_t min, uint64_t max) {
  OptionRule rule = Size(min, max);
  rule.may_be_auto = true;
  return rule;
}
constexpr OptionRule Pairs(std::string_view singular) {
  return {.kind = OptionKind::kPairs,
          .placeholder = "KEY=VALUE",
          .singular = singular,
          .is_additive = true};
}
template <class Syntax>
constexpr OptionRule ListOf(std::string_view item) {
  OptionRule rule = List(item);
  rule.check = [](std::string_view text, std::string* error) {
    return Syntax::Parse(text, error).has_value();
  };
  return rule;
}
constexpr OptionRule Limit(OptionRule rule) {
  rule.is_capture_limit = true;
  return rule;
}
constexpr OptionRule Additive(OptionRule rule) {
  rule.is_additive = true;
  return rule;
}

#define FRAMETAP_SPEC(type, name, initial, rule, doc) OptionSpec{#name, doc, rule, &Options::name},
constexpr std::array kSpecs = {FRAMETAP_FOR_EACH_OPTION(FRAMETAP_SPEC)};
#undef FRAMETAP_SPEC

// Protobuf refuses a whole message for one string that isn't UTF-8.
bool IsPlainText(std::string_view text, size_t max_bytes) {
  return text.size() <= max_bytes && std::ranges::none_of(text, ascii::IsControl) && IsUtf8(text);
}

// Each Read takes one trimmed item into a value of its type, and says whether it was valid.
bool Read(std::string_view item, const OptionRule& rule, std::string& value) {
  value = item;
  const bool has_credentials =
      rule.kind == OptionKind::kAddress && !item.starts_with("unix") && item.contains('@');
  return IsPlainText(item, rule.max) && !has_credentials;
}

bool Read(std::string_view item, const OptionRule& /*rule*/, CallMode& value) {
  const auto* name = std::ranges::find(kModeNames, ascii::Lower(item));
  if (name != kModeNames.end()) {
    value = static_cast<CallMode>(name - kModeNames.begin());
    return true;
  }
  // YAML turns a bare `off` into false.
  const std::optional<bool> on = ParseBool(item);
  if (on) value = *on ? CallMode::kAuto : CallMode::kOff;
  return on.has_value();
}

bool Read(std::string_view item, const OptionRule& /*rule*/, bool& value) {
  const std::optional<bool> on = ParseBool(item);
  value = on.value_or(false);
  return on.has_value();
}

template <std::unsigned_integral Number>
bool Read(std::string_view item, const OptionRule& rule, Number& value) {
  const auto number = rule.kind == OptionKind::kSize ? ParseSize(item) : ParseCount(item);
  value = static_cast<Number>(number.value_or(0));
  if (rule.may_be_auto && (number == 0 || ascii::Lower(item) == "auto")) return true;
  return number && *number >= rule.min && *number <= rule.max;
}

bool Read(std::string_view item, const OptionRule& /*rule*/, double& value) {
  value = ParseShare(item).value_or(0);
  return value >= kMinShare && value <= 1;
}

bool Read(std::string_view item, const OptionRule& /*rule*/, Strings& value) {
  if (!item.empty() && std::ranges::count(value, item) == 0) value.emplace_back(item);
  return IsPlainText(item, kMaxItemBytes);
}

bool Read(std::string_view item, const OptionRule& /*rule*/, Labels& value) {
  if (item.empty()) return true;
  const size_t equals = item.find('=');
  if (equals == 0 || equals == std::string_view::npos) return false;
  const std::string_view key = ascii::Trim(item.substr(0, equals));
  const std::string_view text = ascii::Trim(item.substr(equals + 1));
  value[std::string(key)] = text;
  return IsPlainText(key, kMaxLabelBytes) && IsPlainText(text, kMaxLabelBytes) &&
         value.size() <= kMaxLabels;
}

Strings Write(const std::string& value, const OptionRule& /*rule*/) { return {value}; }
Strings Write(const Strings& value, const OptionRule& /*rule*/) { return value; }
Strings Write(bool value, const OptionRule& /*rule*/) { return {value ? "true" : "false"}; }
Strings Write(double value, const OptionRule& /*rule*/) { return {FormatShare(value)}; }
Strings Write(CallMode value, const OptionRule& /*rule*/) { return {std::string(ModeName(value))}; }

template <std::unsigned_integral Number>
Strings Write(Number value, const OptionRule& rule) {
  if (rule.may_be_auto && value == 0) return {"auto"};
  return {rule.kind == OptionKind::kSize ? FormatSize(value) : std::to_string(value)};
}

Strings Write(const Labels& value, const OptionRule& /*rule*/) {
  Strings items;
  for (const auto& [key, text] : value) items.emplace_back(key).append("=").append(text);
  return items;
}

// Up to the first comma outside brackets and quotes. One that is never closed, as in `o'brien,pin`,
// is an ordinary character.
size_t FirstItemLength(std::string_view text) {
  size_t brackets = 0;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') {
      ++i;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == '[' || c == '(' || c == '{') {
      ++brackets;
    } else if ((c == ']' || c == ')' || c == '}') && brackets > 0) {
      --brackets;
    } else if (c == ',' && brackets == 0) {
      return i;
    }
  }
  return quote == 0 && brackets == 0 ? text.size() : std::min(text.find(','), text.size());
}

}  // namespace

std::string OptionSpec::Flag() const {
  std::string flag = "--" + std::string(rule.singular.empty() ? name : rule.singular);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string OptionSpec::Variable() const { return "FRAMETAP_" + ascii::Upper(name); }

std::string OptionSpec::Expected() const {
  using std::to_string;
  switch (rule.kind) {
    case OptionKind::kName:
      return "one line of UTF-8, up to " + to_string(rule.max) + " bytes";
    case OptionKind::kAddress:
      return "HOST:PORT or unix:PATH, with no user or password";
    case OptionKind::kMode:
      return "auto, all or off";
    case OptionKind::kSwitch:
      return "true or false";
    case OptionKind::kCount:
      return "a whole number from " + to_string(rule.min) + " to " + to_string(rule.max);
    case OptionKind::kSize:
      return "a size from " + FormatSize(rule.min) + " to " + FormatSize(rule.max) +
             (rule.may_be_auto ? ", or auto" : "");
    case OptionKind::kShare:
      return "a share from " + FormatShare(kMinShare) + " to 100%";
    case OptionKind::kList:
      return "up to " + to_string(kMaxListItems) + " of " + std::string(rule.placeholder) +
             ", each one line of up to " + to_string(kMaxItemBytes) + " bytes";
    case OptionKind::kPairs:
      return "up to " + to_string(kMaxLabels) + " of KEY=VALUE, each side up to " +
             to_string(kMaxLabelBytes) + " bytes";
  }
  return {};
}

Problem OptionSpec::Parse(const Strings& items, Options& options) const {
  if (!TakesMany() && items.size() != 1) {
    return std::string(name) + " takes one value, not a list: use " + Expected();
  }
  if (items.size() > kMaxListItems) return std::string(name) + " is too long: use " + Expected();
  const auto parse = [&]<class Value>(Value Options::* member) -> Problem {
    Value value{};
    for (const std::string& item : items) {
      const std::string_view text = ascii::Trim(item);
      if (text.contains(kTokenPrefix)) {
        return std::string(name) + " cannot hold a token: put it in " + kTokenVariable +
               ", or in a file that token_file names";
      }
      std::string error;
      if (!Read(text, rule, value)) {
        error = "use " + Expected();
      } else if (rule.check == nullptr || text.empty() || rule.check(text, &error)) {
        continue;
      }
      // A refused address may hold a password.
      const std::string shown =
          rule.kind == OptionKind::kAddress ? "that" : "'" + ascii::Excerpt(item) + "'";
      return std::string(name) + " cannot be " + shown + ": " + error;
    }
    options.*member = std::move(value);
    return std::nullopt;
  };
  return std::visit(parse, field);
}

Strings OptionSpec::Items(const Options& options) const {
  return std::visit([&](auto member) { return Write(options.*member, rule); }, field);
}

std::string OptionSpec::Text(const Options& options) const {
  std::string text;
  for (const std::string& item : Items(options)) text += (text.empty() ? "" : ",") + item;
  return text;
}

Strings OptionSpec::Split(std::string_view text) const {
  if (!TakesMany()) return {std::string(text)};
  Strings items;
  while (!text.empty() && items.size() <= kMaxListItems) {
    const size_t length = FirstItemLength(text);
    items.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  if (!text.empty()) items.emplace_back(text);  // Parse refuses so many.
  return items;
}

bool OptionSpec::IsDefault(const Options& options) const {
  return std::visit([&](auto member) { return options.*member == Options().*member; }, field);
}

void OptionSpec::Copy(const Options& from, Options& to) const {
  std::visit([&](auto member) { to.*member = from.*member; }, field);
}

std::string_view ModeName(CallMode mode) { return kModeNames[static_cast<size_t>(mode)]; }

std::span<const OptionSpec> AllOptions() { return kSpecs; }

const OptionSpec* FindOption(std::string_view name) {
  const auto* spec = std::ranges::find(kSpecs, name, &OptionSpec::name);
  return spec == kSpecs.end() ? nullptr : spec;
}

const OptionSpec* FindOptionAsTyped(std::string_view name) {
  std::string plain = ascii::Lower(ascii::Trim(name));
  std::ranges::replace(plain, '-', '_');
  for (const OptionSpec& spec : kSpecs) {
    if (!plain.empty() && spec.rule.singular == plain) return &spec;
  }
  return FindOption(plain);
}

std::string UnknownOption(std::string_view name, std::string (OptionSpec::*spell)() const) {
  Strings known;
  for (const OptionSpec& spec : kSpecs) {
    known.push_back(spell != nullptr ? (spec.*spell)() : std::string(spec.name));
  }
  const std::string hint = DidYouMean(name, known);
  return "unknown option " + ascii::Excerpt(name) + ": " +
         (hint.empty() ? "`frametap config` lists the options" : hint);
}

}  // namespace frametap
