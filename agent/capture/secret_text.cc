#include "agent/capture/secret_text.h"

#include <array>
#include <bit>
#include <charconv>

#include "agent/capture/text_scan.h"

namespace frametap::capture {
namespace {

constexpr size_t kMinCardDigits = 13;
constexpr size_t kMaxCardDigits = 19;

bool IsTokenByte(char c) { return IsWordByte(c) || IsOneOf(c, ".~+/=%|:"); }

// Tries each group of digits as a start, since a date or an amount may stand beside the number.
size_t ScanCard(TextScan& scan, size_t at) {
  size_t begin = scan.SkipBack(at, ascii::IsDigit);
  if (scan.At(begin - 1) == '%') begin += 2;  // The digits of `%22`.
  const auto goes_on = [&scan](size_t end) {
    return IsOneOf(scan.At(end), " -+") && ascii::IsDigit(scan.At(end + 1));
  };
  // The fraction of a float is no card.
  const bool fraction = scan.At(begin - 1) == '.' && ascii::IsDigit(scan.At(begin - 2));
  for (bool skip = fraction;; skip = false) {
    char digits[kMaxCardDigits];
    size_t count = 0;
    for (size_t group = begin; !skip;) {
      const size_t end = scan.Skip(group, ascii::IsDigit, kMaxCardDigits + 1);
      if (end - group < 3 - (count >= 12 ? 2 : 0) || count + end - group > kMaxCardDigits) break;
      count += scan.text.copy(digits + count, end - group, group);
      if (IsCardNumber({digits, count})) scan.Hide(begin, end);
      if (!goes_on(end)) break;
      group = end + 1;
    }
    const size_t end = scan.Skip(begin, ascii::IsDigit);
    if (!goes_on(end)) return end;
    begin = end + 1;
  }
}

// `scheme://user:password@host`, from after the slashes.
size_t ScanUrl(TextScan& scan, size_t user) {
  const auto in_url = [](char c) { return !IsBlank(c) && !IsLineEnd(c) && c != '"'; };
  const auto in_part = [&](char c) { return in_url(c) && !IsOneOf(c, "/?#"); };
  const size_t colon = scan.Skip(user, [&](char c) { return in_part(c) && c != ':'; }, kLookahead);
  const size_t host_end = scan.Skip(colon, in_part, 16 * kLookahead);
  size_t at_sign = scan.text.substr(user, host_end - user).rfind('@');
  if (at_sign != std::string_view::npos) {
    at_sign += user;
    if (at_sign > colon) return scan.Hide(colon + 1, at_sign);
    constexpr size_t kMinTokenAsUser = 20;
    return at_sign - user >= kMinTokenAsUser ? scan.Hide(user, at_sign) : 0;
  }
  if (scan.At(colon) != ':' || scan.At(user) == '[') return 0;
  const size_t port_end = scan.Skip(colon + 1, ascii::IsDigit, 5);
  if (port_end > colon + 1 && !IsWordByte(scan.At(port_end))) return port_end;
  // The password has a `/` of its own, or runs past the end of what there is to read.
  at_sign = scan.Skip(colon, [&](char c) { return in_url(c) && c != '@'; }, kLookahead);
  const bool cut = at_sign == scan.text.size() && at_sign == host_end;
  return scan.At(at_sign) == '@' || cut ? scan.Hide(colon + 1, at_sign) : 0;
}

size_t ScanSeparator(TextScan& scan, size_t at) {
  return scan.Has(at, "://") ? ScanUrl(scan, at + 3) : ScanAssignment(scan, at, at + 1);
}

size_t ScanEscapedSeparator(TextScan& scan, size_t at) { return ScanAssignment(scan, at, at + 3); }

size_t ScanQuoteAndComma(TextScan& scan, size_t at) { return ScanPair(scan, at + 1); }

bool HasWord(const TextScan& scan, size_t at, std::string_view lower) {
  return std::ranges::all_of(lower, [&](char c) { return (scan.At(at++) | 0x20) == c; });
}

size_t ScanBearer(TextScan& scan, size_t at) {
  if (!HasWord(scan, at - 2, "bearer")) return 0;
  const size_t gap = at + 4;
  const size_t begin =
      scan.Has(gap, "%20") ? gap + 3 : scan.Skip(gap, [](char c) { return IsBlank(c) || c == '+'; });
  const size_t end = scan.Skip(begin, IsTokenByte);
  const std::string_view token = scan.text.substr(begin, end - begin);
  // Messages speak of these, and hiding the word would hide it everywhere.
  const bool prose = token == "token" || token == "tokens" || token.starts_with("realm=");
  return begin == gap || prose ? 0 : scan.Hide(begin, end);
}

// `Basic` is a common word, so what follows must look like Base64.
size_t ScanBasic(TextScan& scan, size_t at) {
  if (!HasWord(scan, at - 1, "basic")) return 0;
  const size_t begin = at + 5;
  const size_t end = scan.Skip(begin, IsTokenByte, 16 * kLookahead);
  const std::string_view token = scan.text.substr(begin, end - begin);
  const auto odd = [](char c) { return (c >= 'A' && c <= 'Z') || ascii::IsDigit(c) || c == '='; };
  const bool base64 = token.size() >= 8 && std::ranges::any_of(token.substr(1), odd);
  return base64 ? scan.Hide(begin, end) : 0;
}

// `eyJ` is `{"` in Base64: a JSON Web Token or a signed cookie.
size_t ScanJwt(TextScan& scan, size_t at) {
  const auto in_jwt = [](char c) { return IsWordByte(c) || c == '.' || c == '='; };
  const size_t end = scan.Skip(at, in_jwt);
  return end - at >= 16 ? scan.Hide(at, end) : 0;
}

size_t ScanDashes(TextScan& scan, size_t at) {
  constexpr std::string_view kBegin = "-----BEGIN ";
  constexpr std::string_view kEnd = "-----END ";
  const bool begins = scan.Has(at, kBegin);
  if (!begins && !scan.Has(at, kEnd)) return ScanFlag(scan, at);
  const size_t label_end = scan.Skip(at + 5, [](char c) { return c != '-'; }, 64);
  const bool is_private = scan.text.substr(at, label_end - at).find("PRIVATE") != std::string::npos;
  if (!is_private) return 0;
  // An end without a beginning: the key started before this text did.
  if (!begins) return scan.Hide(0, at);
  const size_t body_end = scan.Find(label_end, kEnd);
  scan.Hide(label_end + 5, body_end);
  return body_end + kEnd.size();
}

size_t ScanVendorKey(TextScan& scan, size_t at) {
  constexpr std::string_view kPrefixes[] = {
      "sk_live_", "sk_test_",    "rk_live_", "rk_test_", "sk-",   "ghp_",  "gho_", "ghu_", "ghs_",
      "ghr_",     "github_pat_", "glpat-",   "xoxb-",    "xoxp-", "xoxa-", "AKIA", "ASIA", "AIza"};
  constexpr size_t kMinRandomBytes = 16;
  // The clue may lie a few bytes into the prefix.
  for (const size_t begin : {at, at - 1, at - 2, at - 7}) {
    const char before = scan.At(begin - 1);
    const bool escape = scan.At(begin - 3) == '%' || scan.At(begin - 2) == '\\';
    if ((ascii::IsLetter(before) || ascii::IsDigit(before)) && !escape) continue;
    for (const std::string_view prefix : kPrefixes) {
      if (!scan.Has(begin, prefix)) continue;
      const size_t end = scan.Skip(begin, IsWordByte);
      if (end - begin >= prefix.size() + kMinRandomBytes) return scan.Hide(begin, end);
    }
  }
  return 0;
}

// A few bytes that a secret cannot do without, and what to do where they start.
struct Clue {
  std::string_view bytes;  // For each position, the bytes allowed there; `|` between positions.
  size_t (*scan)(TextScan&, size_t);
};

#define FRAMETAP_DIGIT "0123456789|"
#define FRAMETAP_IN_CARD "0123456789 -+|"
constexpr Clue kClues[] = {
    {":=", ScanSeparator},
    {"%|3|aAdD", ScanEscapedSeparator},
    {"'\"|,", ScanQuoteAndComma},
    {">", ScanElement},
    {"-|-", ScanDashes},
    {"aA|rR|eE|rR", ScanBearer},
    {"aA|sS|iI|cC| ", ScanBasic},
    {"e|y|J", ScanJwt},
    {"s|k|-_", ScanVendorKey},
    {"k|_|lt", ScanVendorKey},
    {"g|h|pousr|_", ScanVendorKey},
    {"p|a|t|_-", ScanVendorKey},
    {"x|o|x", ScanVendorKey},
    {"A|KSI|Iz|Aa", ScanVendorKey},
    {FRAMETAP_DIGIT FRAMETAP_DIGIT FRAMETAP_DIGIT FRAMETAP_DIGIT FRAMETAP_IN_CARD FRAMETAP_DIGIT
         FRAMETAP_DIGIT FRAMETAP_DIGIT FRAMETAP_IN_CARD FRAMETAP_IN_CARD FRAMETAP_DIGIT
             FRAMETAP_IN_CARD "0123456789",
     ScanCard},
};
#undef FRAMETAP_DIGIT
#undef FRAMETAP_IN_CARD

// All the clues as one shift-and automaton: a bit for each position of each, set while it matches.
struct ClueMatcher {
  constexpr ClueMatcher() {
    int bit = 0;
    for (uint8_t clue = 0; clue < std::size(kClues); ++clue) {
      const int first = bit;
      starts |= uint64_t{1} << bit;
      for (const char byte : kClues[clue].bytes) {
        if (byte == '|') {
          ++bit;
        } else {
          allowed[static_cast<uint8_t>(byte)] |= uint64_t{1} << bit;
        }
      }
      ends |= uint64_t{1} << bit;
      clue_at[bit] = clue;
      size_at[bit] = static_cast<uint8_t>(bit - first + 1);
      ++bit;
    }
  }

  std::array<uint64_t, 256> allowed{};
  uint64_t starts = 0;
  uint64_t ends = 0;
  std::array<uint8_t, 64> clue_at{};
  std::array<uint8_t, 64> size_at{};
};

constexpr ClueMatcher kMatcher;

// The first line of a chunk of headers, unless it is a start line or a header known to be whole.
void FindCutHeader(const TextScan& scan) {
  const size_t line_end = scan.Skip(0, [](char c) { return !ascii::IsControl(c); });
  if (!scan.Has(line_end, "\r\n")) return;
  const size_t next_name_end = scan.Skip(line_end + 2, IsWordByte);
  const bool last = scan.Has(line_end + 2, "\r\n") && line_end + 4 <= scan.text.size();
  if (!last && !scan.Has(next_name_end, ": ")) return;
  const std::string_view line = scan.text.substr(0, line_end);
  if (line.find("HTTP/") != std::string_view::npos || line.starts_with("--")) return;
  const size_t colon = scan.Skip(0, IsWordByte);
  if (!scan.Has(colon, ": ")) {
    scan.Hide(0, line_end);
    return;
  }
  for (const std::string_view name : {"authorization", "cookie", "api-key", "token", "secret"}) {
    if (colon <= name.size() && HasWord(scan, 0, name.substr(name.size() - colon))) {
      scan.Hide(colon + 2, line_end);
    }
  }
}

// What comes before the first whole member of a chunk from the middle of a JSON document.
void FindCutMember(const TextScan& scan) {
  const size_t end = scan.Skip(0, [](char c) { return !IsOneOf(c, ",{}[]\n"); });
  if (!IsOneOf(scan.At(end), ",}]") || scan.At(end - 1) != '"') return;
  const size_t name = scan.Skip(0, IsBlank);
  const bool named = scan.At(name) == '"' && IsWordByte(scan.At(name + 1)) &&
                     scan.Has(scan.Skip(name + 1, IsWordByte), "\":");
  if (!named) scan.Hide(0, end - 1);
}

// Digits at the very end, in a string or a form's value, that start as a card number does.
void FindCutCard(const TextScan& scan) {
  const size_t begin = scan.SkipBack(scan.text.size(), ascii::IsDigit);
  const size_t count = scan.text.size() - begin;
  const bool opens = IsOneOf(scan.At(begin - 1), "\"= ") && IsOneOf(scan.At(begin), "23456");
  if (opens && count > 6 && count < 16) scan.Hide(begin, scan.text.size());
}

}  // namespace

void FindSecrets(std::string_view text, size_t shown, const SecretNames& names, Masks& masks) {
  constexpr size_t kLongestClue = 16;
  const size_t end = std::min(text.size(), shown + kLongestClue);
  TextScan scan{text, names, masks};
  uint64_t state = 0;
  for (size_t at = 0; at < end;) {
    state = (state << 1 | kMatcher.starts) & kMatcher.allowed[static_cast<uint8_t>(text[at++])];
    if ((state & kMatcher.ends) == 0) [[likely]] {
      continue;
    }
    const int bit = std::countr_zero(state & kMatcher.ends);
    const size_t done = kClues[kMatcher.clue_at[bit]].scan(scan, at - kMatcher.size_at[bit]);
    if (done >= at) {
      at = done;
      state = 0;
    }
  }
}

void FindCutSecrets(std::string_view chunk, Masks& masks) {
  const SecretNames no_names;
  const TextScan scan{chunk, no_names, masks};
  FindCutHeader(scan);
  FindCutMember(scan);
  FindCutCard(scan);
}

bool IsCardNumber(std::string_view digits) {
  const size_t count = digits.size();
  if (count < kMinCardDigits) return false;
  const int issuer = (digits[0] - '0') * 10 + (digits[1] - '0');
  const bool issued = issuer / 10 == 4   ? count == 13 || count == 16 || count == 19
                      : issuer / 10 == 3 ? count >= 14 && count <= 16
                      : issuer / 10 == 6 ? count >= 16
                                         : count == 16 && issuer >= 22 && issuer < 60;
  if (!issued) return false;
  int sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const int term = (digits[count - 1 - i] - '0') << (i % 2);
    sum += term > 9 ? term - 9 : term;
  }
  return sum % 10 == 0;
}

bool IsCardNumber(int64_t number) {
  // Longer numbers are ids and hashes far more often than they are cards.
  if (number < 2'000'000'000'000 || number >= 7'000'000'000'000'000) return false;
  char digits[kMaxCardDigits];
  return IsCardNumber({digits, std::to_chars(digits, std::end(digits), number).ptr});
}

}  // namespace frametap::capture
