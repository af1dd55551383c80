// What the parts of the secret scanner share. See secret_text.h.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "agent/capture/masks.h"
#include "agent/capture/secret_names.h"
#include "proto/model/ascii.h"

namespace frametap::capture {

constexpr bool IsWordByte(char c) {
  return ascii::IsLetter(c) || ascii::IsDigit(c) || c == '_' || c == '-';
}
constexpr bool IsQuote(char c) { return c == '"' || c == '\''; }
constexpr bool IsLineEnd(char c) { return c == '\r' || c == '\n'; }
constexpr bool IsBlank(char c) { return c == ' ' || c == '\t'; }
constexpr bool IsOneOf(char c, std::string_view set) { return std::ranges::contains(set, c); }

struct TextScan {
  // NUL outside the text, on either side.
  char At(size_t at) const { return at < text.size() ? text[at] : '\0'; }
  bool Has(size_t at, std::string_view expected) const {
    return at <= text.size() && text.substr(at).starts_with(expected);
  }
  bool HasAnyCase(size_t at, std::string_view lower) const {
    return std::ranges::all_of(lower, [&](char c) { return (At(at++) | 0x20) == c; });
  }
  size_t Find(size_t from, std::string_view wanted) const {
    return std::min(text.find(wanted, from), text.size());
  }

  // The end of the run of bytes that pass `test`.
  template <typename Test>
  size_t Skip(size_t from, Test test, size_t most = std::string_view::npos) const {
    for (; from < text.size() && most > 0 && test(text[from]); --most) ++from;
    return from;
  }

  // The start of such a run that ends at `end`. It looks back a short way only.
  template <typename Test>
  size_t SkipBack(size_t end, Test test) const {
    constexpr size_t kMost = 80;
    for (size_t n = 0; end > 0 && n < kMost && test(text[end - 1]); ++n) --end;
    return end;
  }

  size_t Hide(size_t begin, size_t end, Redaction reason = Redaction::kShape) const {
    masks.Add(begin, std::min(end, text.size()), reason);
    return end;
  }

  std::string_view text;
  const SecretNames& names;
  Masks& masks;
  // The last label was a secret's name, as in `"name": "password", "value": ...`.
  bool labelled = false;
};

// Each of these looks at one place where a secret may be, and returns the end of what it has dealt
// with, or zero.

// `name=value` and `name: value` in any dress, with the separator at [begin, end).
size_t ScanAssignment(TextScan& scan, size_t begin, size_t end);
// `('name', 'value')`, at the comma.
size_t ScanPair(TextScan& scan, size_t comma);
// `<name>value<`, at the first `>`.
size_t ScanElement(TextScan& scan, size_t bracket);
// `--name value`, at the dashes.
size_t ScanFlag(TextScan& scan, size_t dashes);
size_t ScanUrl(TextScan& scan, size_t user);
// These start where their clue in secret_text.cc does.
size_t ScanCard(TextScan& scan, size_t at);
size_t ScanBearer(TextScan& scan, size_t at);
size_t ScanBasic(TextScan& scan, size_t at);
size_t ScanJwt(TextScan& scan, size_t at);
size_t ScanDashes(TextScan& scan, size_t at);
size_t ScanVendorKey(TextScan& scan, size_t at);

}  // namespace frametap::capture
