#include "proto/model/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <span>

#include "proto/model/ascii.h"

namespace frametap {
namespace {

using Wide = unsigned __int128;

struct Unit {
  uint64_t scale;
  std::array<std::string_view, 6> names;  // The first is the one printed.
};

constexpr uint64_t kSecond = 1'000'000'000;
constexpr std::array<Unit, 8> kTimeUnits = {{
    {1, {"ns", "nsec", "nanosecond", "nanoseconds"}},
    {1'000, {"us", "\u00b5s", "\u03bcs", "usec", "microsecond", "microseconds"}},
    {1'000'000, {"ms", "msec", "millis", "millisecond", "milliseconds"}},
    {kSecond, {"s", "sec", "secs", "second", "seconds"}},
    {60 * kSecond, {"m", "min", "mins", "minute", "minutes"}},
    {3'600 * kSecond, {"h", "hr", "hrs", "hour", "hours"}},
    {86'400 * kSecond, {"d", "day", "days"}},
    {604'800 * kSecond, {"w", "week", "weeks"}},
}};
constexpr std::array<Unit, 5> kSizeUnits = {{
    {1, {"B", "b", "byte", "bytes"}},
    {uint64_t{1} << 10, {"KB", "kb", "k", "ki", "kib"}},
    {uint64_t{1} << 20, {"MB", "mb", "m", "mi", "mib"}},
    {uint64_t{1} << 30, {"GB", "gb", "g", "gi", "gib"}},
    {uint64_t{1} << 40, {"TB", "tb", "t", "ti", "tib"}},
}};
constexpr uint64_t kMillion = 1'000'000;

// digits / divisor, so that `1.1s` is exact.
struct Decimal {
  Wide digits = 0;
  Wide divisor = 1;

  // Rounded to a whole number, if that fits.
  std::optional<uint64_t> Times(uint64_t scale) const {
    const Wide product = (digits * scale + divisor / 2) / divisor;
    if (product > std::numeric_limits<uint64_t>::max()) return std::nullopt;
    return static_cast<uint64_t>(product);
  }
};

// Removes a number from the front of `text`.
std::optional<Decimal> TakeNumber(std::string_view& text) {
  constexpr Wide kLargest = Wide{1} << 72;  // Leaves room to multiply by any unit.
  if (text.starts_with('+')) text.remove_prefix(1);
  Decimal number;
  bool has_digit = false;
  bool has_point = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    const char c = text.front();
    if (ascii::IsDigit(c)) {
      number.digits = number.digits * 10 + (c - '0');
      if (has_point) number.divisor *= 10;
      if (number.digits > kLargest || number.divisor > kLargest) return std::nullopt;
      has_digit = true;
    } else if (c == '.' && !has_point) {
      has_point = true;
    } else if (c != '_' || !has_digit) {
      break;
    }
  }
  return has_digit ? std::optional(number) : std::nullopt;
}

std::optional<uint64_t> Scale(Decimal number, std::string_view unit, std::span<const Unit> units) {
  const std::string name = ascii::Lower(ascii::Trim(unit));
  if (name.empty()) return std::nullopt;
  for (const Unit& known : units) {
    if (std::ranges::count(known.names, name) != 0) return number.Times(known.scale);
  }
  return std::nullopt;
}

// In the largest unit that gives a whole number.
std::string Format(uint64_t value, std::span<const Unit> units) {
  const Unit* best = units.data();
  for (const Unit& unit : units) {
    if (value != 0 && value % unit.scale == 0) best = &unit;
  }
  return std::to_string(value / best->scale).append(best->names[0]);
}

}  // namespace

std::optional<std::chrono::nanoseconds> ParseDuration(std::string_view text) {
  text = ascii::Trim(text);
  if (text == "0") return std::chrono::nanoseconds(0);
  int64_t total = 0;
  do {
    const std::optional<Decimal> number = TakeNumber(text);
    if (!number) return std::nullopt;
    const std::string_view unit = text.substr(0, text.find_first_of("0123456789"));
    text.remove_prefix(unit.size());
    const std::optional<uint64_t> part = Scale(*number, unit, kTimeUnits);
    if (!part || __builtin_add_overflow(total, *part, &total)) return std::nullopt;
  } while (!text.empty());
  return std::chrono::nanoseconds(total);
}

std::string FormatDuration(std::chrono::nanoseconds duration) {
  if (duration.count() == 0) return "0s";
  const auto count = static_cast<uint64_t>(duration.count());
  const auto up_to_days = std::span(kTimeUnits).first(kTimeUnits.size() - 1);
  return duration.count() < 0 ? "-" + Format(-count, up_to_days) : Format(count, up_to_days);
}

std::optional<uint64_t> ParseSize(std::string_view text) {
  text = ascii::Trim(text);
  std::string_view unit = text;
  const std::optional<Decimal> number = TakeNumber(unit);
  if (!number) return std::nullopt;
  return unit.empty() ? ParseCount(text) : Scale(*number, unit, kSizeUnits);
}

std::string FormatSize(uint64_t bytes) { return Format(bytes, kSizeUnits); }

std::optional<double> ParseShare(std::string_view text) {
  text = ascii::Trim(text);
  const std::optional<Decimal> number = TakeNumber(text);
  if (!number) return std::nullopt;
  const bool percent = ascii::Trim(text) == "%";
  if (!percent && (!text.empty() || number->digits >= number->divisor)) return std::nullopt;
  const std::optional<uint64_t> millionths = number->Times(percent ? kMillion / 100 : kMillion);
  if (!millionths || *millionths > kMillion * kMillion) return std::nullopt;
  return static_cast<double>(*millionths) / kMillion;
}

std::string FormatShare(double share) {
  constexpr int64_t kPercent = kMillion / 100;
  const int64_t millionths = std::llround(share * kMillion);
  std::string fraction = std::to_string(kPercent + millionths % kPercent);
  fraction[0] = '.';
  fraction.erase(fraction.find_last_not_of(".0") + 1);
  return std::to_string(millionths / kPercent) + fraction + "%";
}

std::optional<uint64_t> ParseCount(std::string_view text) {
  text = ascii::Trim(text);
  const std::optional<Decimal> number = TakeNumber(text);
  // `1.000` is a thousand in much of the world.
  if (!number || !text.empty() || number->digits % number->divisor != 0 ||
      number->divisor == 1'000) {
    return std::nullopt;
  }
  return number->Times(1);
}

std::string FormatDecimal(double number) {
  std::array<char, 400> digits{};  // Enough for the largest double, and for the smallest.
  return {digits.data(),
          std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
}

std::optional<bool> ParseBool(std::string_view text) {
  const std::string word = ascii::Lower(ascii::Trim(text));
  if (word == "true" || word == "yes" || word == "y" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "n" || word == "off" || word == "0") return false;
  return std::nullopt;
}

}  // namespace frametap
