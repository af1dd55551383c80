#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace frametap {

// Strict UTF-8, as Protobuf demands of a string: no surrogate and no overlong form.
constexpr bool IsUtf8(std::string_view text) {
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const int length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4) return false;
    uint32_t code = lead & (0x7fU >> length);
    for (int n = 1; n < length; ++n, ++i) {
      if (i == text.size() || (text[i] & 0xc0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3f);
    }
    const uint32_t smallest = length == 2 ? 0x80 : 1U << (5 * length - 4);
    if (code < smallest || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return false;
  }
  return true;
}

}  // namespace frametap
