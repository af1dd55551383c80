// Quantities as people type them. Parsers ignore case and surrounding spaces, and give nothing for
// text that is malformed, negative, too large or ambiguous. Formats are exact: they parse back to
// the same value. No function here depends on the locale.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace frametap {

// `10ms`, `1.5s`, `5 min`, `1h30m`, `7d`. Only 0 needs no unit.
std::optional<std::chrono::nanoseconds> ParseDuration(std::string_view text);
std::string FormatDuration(std::chrono::nanoseconds duration);

// Bytes: `4096`, `64MB`, `1.5 GiB`, `32k`, `64Mi`. Every spelling is a power of 1024.
std::optional<uint64_t> ParseSize(std::string_view text);
std::string FormatSize(uint64_t bytes);

// `2%` or `0.02`, to a millionth. A bare 1 or more could be either, and is refused.
std::optional<double> ParseShare(std::string_view text);
std::string FormatShare(double share);

// `100`, `10_000`, `5.0`.
std::optional<uint64_t> ParseCount(std::string_view text);

// The shortest digits that identify `number`, with no exponent, for the parsers above.
std::string FormatDecimal(double number);

// `true`, `yes`, `on` or `1`, and their opposites.
std::optional<bool> ParseBool(std::string_view text);

}  // namespace frametap
