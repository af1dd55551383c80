// Text helpers that ignore the locale, which belongs to the host program.
#pragma once

#include <string>
#include <string_view>

namespace frametap::ascii {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool IsControl(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

constexpr std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpaces) - first + 1);
}

inline std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (IsLetter(c)) c |= 'a' - 'A';
  }
  return lower;
}

inline std::string Upper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) {
    if (IsLetter(c)) c &= ~('a' - 'A');
  }
  return upper;
}

// `text` for a one-line message: cut short, with `?` for each control character.
inline std::string Excerpt(std::string_view text, size_t limit = 80) {
  std::string excerpt(text.substr(0, limit));
  for (char& c : excerpt) {
    if (IsControl(c)) c = '?';
  }
  return text.size() > limit ? excerpt + "..." : excerpt;
}

}  // namespace frametap::ascii
