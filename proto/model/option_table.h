// Options by name and as text, for everything that treats them all alike.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "proto/model/options.h"

namespace frametap {

// Why something was refused, in one line for the user. Empty on success.
using Problem = std::optional<std::string>;

enum class OptionKind : uint8_t {
  kName,
  kAddress,
  kMode,
  kSwitch,
  kCount,
  kSize,
  kShare,
  kList,
  kPairs
};

struct OptionRule {
  OptionKind kind;
  std::string_view placeholder;  // Stands for one value in help.
  uint64_t min = 0;
  uint64_t max = 0;
  // Says whether an item is well formed and, if not, why.
  bool (*check)(std::string_view item, std::string* error) = nullptr;
  std::string_view singular;      // The flag's name, where it isn't the option's.
  bool may_be_auto = false;       // 0 is allowed too, and is written `auto`.
  bool is_capture_limit = false;  // Part of MangleLimits.
  bool is_additive = false;       // A higher source adds to a lower one's items.
};

struct OptionSpec {
  std::string_view name;
  std::string_view doc;
  OptionRule rule;
  std::variant<std::string Options::*, CallMode Options::*, bool Options::*, uint32_t Options::*,
               uint64_t Options::*, double Options::*, Strings Options::*, Labels Options::*>
      field;

  std::string Flag() const;
  std::string Variable() const;
  bool TakesMany() const {
    return rule.kind == OptionKind::kList || rule.kind == OptionKind::kPairs;
  }
  bool TakesNumber() const {
    return rule.kind == OptionKind::kCount || rule.kind == OptionKind::kSize ||
           rule.kind == OptionKind::kShare;
  }
  // What a valid value looks like: "a whole number from 0 to 32".
  std::string Expected() const;

  // Replaces the value with what `items` say: one item, unless TakesMany. On a problem, `options`
  // is unchanged.
  Problem Parse(const Strings& items, Options& options) const;
  // The value as items that Parse reads back.
  Strings Items(const Options& options) const;
  // The items, parted by commas.
  std::string Text(const Options& options) const;
  // The items of one variable or flag. Commas part them, except inside brackets or quotes.
  Strings Split(std::string_view text) const;

  bool IsDefault(const Options& options) const;
  void Copy(const Options& from, Options& to) const;
};

std::string_view ModeName(CallMode mode);

// In the order of declaration.
std::span<const OptionSpec> AllOptions();

// Null if there is no such option.
const OptionSpec* FindOption(std::string_view name);

// The same, but in any case, with dashes, or by the flag's name.
const OptionSpec* FindOptionAsTyped(std::string_view name);

// "unknown option ...", with near names as `spell` writes them.
std::string UnknownOption(std::string_view name,
                          std::string (OptionSpec::*spell)() const = nullptr);

}  // namespace frametap
