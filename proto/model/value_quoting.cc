#include "proto/model/value_quoting.h"

#include <bit>
#include <cstdint>

namespace frametap {
namespace {

bool IsSurrogate(char32_t character) { return character >= 0xD800 && character <= 0xDFFF; }

char* Escape(char32_t character, char* out) {
  *out++ = '\\';
  if (character == '\n' || character == '\r' || character == '\t') {
    *out++ = character == '\n' ? 'n' : character == '\r' ? 'r' : 't';
    return out;
  }
  const int digits = character < 0x100 ? 2 : character < 0x10000 ? 4 : 8;
  *out++ = digits == 2 ? 'x' : digits == 4 ? 'u' : 'U';
  for (int shift = 4 * (digits - 1); shift >= 0; shift -= 4) {
    *out++ = "0123456789abcdef"[(character >> shift) & 0xF];
  }
  return out;
}

void Append(char32_t character, bool escaped, std::string& out) {
  char text[kMaxQuotedCharacter];
  out.append(text, escaped ? Escape(character, text) : EncodeCharacter(character, text));
}

void AppendInQuotes(char32_t character, bool in_bytes, std::string& out) {
  char text[kMaxQuotedCharacter];
  out.append(text, QuoteCharacter(character, in_bytes, text));
}

}  // namespace

char32_t TakeCharacter(std::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const auto trailing = static_cast<size_t>(std::countl_one(lead) - 1);
  if (trailing < 1 || trailing > 3 || trailing > text.size()) return kReplacementCharacter;
  char32_t character = lead & (0x3FU >> trailing);
  for (const char byte : text.substr(0, trailing)) {
    if ((byte & 0xC0) != 0x80) return kReplacementCharacter;
    character = character << 6 | (byte & 0x3F);
  }
  constexpr char32_t kSmallest[] = {0, 0x80, 0x800, 0x10000};
  if (character < kSmallest[trailing] || character > 0x10FFFF) return kReplacementCharacter;
  text.remove_prefix(trailing);
  return character;
}

bool IsPrintable(char32_t character) {
  const auto within = [character](char32_t low, char32_t high) {
    return character >= low && character <= high;
  };
  return character >= 0x20 && !within(0x7F, 0xA0) && character != 0x61C &&
         !within(0x200B, 0x200F) && !within(0x2028, 0x202E) && !within(0x2060, 0x2069) &&
         !IsSurrogate(character) && character != 0xFEFF;
}

char* QuoteCharacter(char32_t character, bool in_bytes, char* out) {
  if (!IsPrintable(character) || (in_bytes && character >= 0x80)) return Escape(character, out);
  if (character == '\'' || character == '\\') *out++ = '\\';
  return EncodeCharacter(character, out);
}

void AppendQuoted(std::string_view text, std::string& out) {
  out += '\'';
  while (!text.empty()) AppendInQuotes(TakeCharacter(text), false, out);
  out += '\'';
}

void AppendQuotedBytes(std::string_view bytes, std::string& out) {
  out += "b'";
  for (const char byte : bytes) AppendInQuotes(static_cast<uint8_t>(byte), true, out);
  out += '\'';
}

void AppendPrintable(std::string_view text, std::string& out) {
  while (!text.empty()) {
    const char32_t character = TakeCharacter(text);
    Append(character, !IsPrintable(character), out);
  }
}

void AppendValid(std::string_view text, std::string& out) {
  while (!text.empty()) {
    const char32_t character = TakeCharacter(text);
    Append(character, IsSurrogate(character), out);
  }
}

}  // namespace frametap
