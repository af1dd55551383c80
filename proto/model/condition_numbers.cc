#include "proto/model/condition_numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace frametap::condition {
namespace {

// No double has more significant digits than this.
constexpr int kDoubleDigits = 767;
using Buffer = std::array<char, kDoubleDigits + 16>;

// sign * 0.digits * 10**exponent
struct Decimal {
  int sign = 0;
  int64_t exponent = 0;
  std::string_view digits;  // The first is not zero. There may be a point among them.
};

std::optional<Decimal> ParseDecimal(std::string_view text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  text.remove_prefix(sign < 0 ? 1 : 0);
  if (text == "Infinity" || text == "inf") return Decimal{sign, INT64_MAX, {}};
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  text.remove_prefix(digits.size());
  int32_t exponent = 0;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(text.substr(1).starts_with('+') ? 2 : 1);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), exponent);
    if (error != std::errc()) return std::nullopt;
    text = {end, text.end()};
  }
  if (digits.empty() || !text.empty()) return std::nullopt;
  const size_t first = digits.find_first_not_of("0.");
  if (first == std::string_view::npos) return Decimal{};
  const size_t point = std::min(digits.find('.'), digits.size());
  const auto shift = static_cast<int64_t>(point - first) + (first > point ? 1 : 0);
  return Decimal{sign, exponent + shift, digits.substr(first)};
}

std::optional<Decimal> ToDecimal(const Datum& number, Buffer& buffer) {
  if (number.kind == ValueKind::kNumber) {
    return number.cut ? std::nullopt : ParseDecimal(number.text);
  }
  const std::to_chars_result written =
      number.kind == ValueKind::kFloat
          ? std::to_chars(buffer.begin(), buffer.end(), number.real, std::chars_format::scientific,
                          kDoubleDigits)
          : std::to_chars(buffer.begin(), buffer.end(), number.integer);
  return ParseDecimal({buffer.begin(), written.ptr});
}

char TakeDigit(std::string_view& digits) {
  if (digits.starts_with('.')) digits.remove_prefix(1);
  if (digits.empty()) return '0';
  const char digit = digits.front();
  digits.remove_prefix(1);
  return digit;
}

std::strong_ordering OrderMagnitudes(Decimal left, Decimal right) {
  std::strong_ordering order = left.exponent <=> right.exponent;
  while (std::is_eq(order) && !(left.digits.empty() && right.digits.empty())) {
    order = TakeDigit(left.digits) <=> TakeDigit(right.digits);
  }
  return order;
}

std::optional<std::partial_ordering> OrderByDigits(const Datum& left, const Datum& right) {
  Buffer left_buffer;
  Buffer right_buffer;
  const std::optional<Decimal> a = ToDecimal(left, left_buffer);
  const std::optional<Decimal> b = ToDecimal(right, right_buffer);
  if (!a || !b) return std::nullopt;
  if (a->sign != b->sign) return a->sign <=> b->sign;
  return a->sign < 0 ? OrderMagnitudes(*b, *a) : OrderMagnitudes(*a, *b);
}

// It holds every int64 and every double exactly.
long double Widen(const Datum& number) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  if (number.kind == ValueKind::kFloat) return number.real;
  return static_cast<long double>(number.integer);
}

}  // namespace

std::optional<std::partial_ordering> OrderNumbers(const Datum& left, const Datum& right) {
  if (left.kind == ValueKind::kNumber || right.kind == ValueKind::kNumber) {
    return OrderByDigits(left, right);
  }
  return Widen(left) <=> Widen(right);
}

}  // namespace frametap::condition
