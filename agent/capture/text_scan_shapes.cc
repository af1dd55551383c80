// Secrets that can be told by their own look.
#include <charconv>

#include "agent/capture/secret_text.h"
#include "agent/capture/text_scan.h"

namespace frametap::capture {
namespace {

constexpr size_t kMinCardDigits = 13;
constexpr size_t kMaxCardDigits = 19;

bool IsTokenByte(char c) { return IsWordByte(c) || IsOneOf(c, ".~+/=%|:"); }

}  // namespace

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

size_t ScanBearer(TextScan& scan, size_t at) {
  if (!scan.HasAnyCase(at - 2, "bearer")) return 0;
  const size_t gap = at + 4;
  const size_t begin = scan.Has(gap, "%20")
                           ? gap + 3
                           : scan.Skip(gap, [](char c) { return IsBlank(c) || c == '+'; });
  const size_t end = scan.Skip(begin, IsTokenByte);
  const std::string_view token = scan.text.substr(begin, end - begin);
  // Messages speak of these, and hiding the word would hide it everywhere.
  const bool prose = token == "token" || token == "tokens" || token.starts_with("realm=");
  return begin == gap || prose ? 0 : scan.Hide(begin, end);
}

// `Basic` is a common word, so what follows must look like Base64.
size_t ScanBasic(TextScan& scan, size_t at) {
  if (!scan.HasAnyCase(at - 1, "basic")) return 0;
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
  const bool is_private = scan.text.substr(at, label_end - at).contains("PRIVATE");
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
