// Captured text and its escaped forms. Text is UTF-8 in which lone surrogates may appear, as with
// Python's "surrogatepass". What these functions append is valid UTF-8, whatever they are given.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace frametap {

inline constexpr char32_t kReplacementCharacter = 0xFFFD;

// Writes one to four bytes, and returns their end.
inline char* EncodeCharacter(char32_t character, char* out) {
  if (character < 0x80) {
    *out++ = static_cast<char>(character);
    return out;
  }
  const int trailing = 1 + (character >= 0x800) + (character >= 0x10000);
  *out++ = static_cast<char>((0xFF80 >> trailing) | (character >> (6 * trailing)));
  for (int shift = 6 * (trailing - 1); shift >= 0; shift -= 6) {
    *out++ = static_cast<char>(0x80 | ((character >> shift) & 0x3F));
  }
  return out;
}

// Removes the first character of `text`, which is not empty. A malformed byte reads as U+FFFD.
char32_t TakeCharacter(std::string_view& text);

// False for what could move a terminal's cursor, reorder a line or fail to encode.
bool IsPrintable(char32_t character);

// Writes one character of a quoted string, or one byte of quoted bytes, and returns the end.
inline constexpr size_t kMaxQuotedCharacter = 10;
char* QuoteCharacter(char32_t character, bool in_bytes, char* out);

// 'text' and b'bytes', as Python would read them.
void AppendQuoted(std::string_view text, std::string& out);
void AppendQuotedBytes(std::string_view bytes, std::string& out);

// Without quotes; only what is not printable is escaped.
void AppendPrintable(std::string_view text, std::string& out);

// Without quotes; only what is not valid UTF-8 is escaped or replaced.
void AppendValid(std::string_view text, std::string& out);

}  // namespace frametap
