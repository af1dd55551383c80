// Secrets that follow their name: in JSON, forms, headers, reprs, XML and command lines.
#include "agent/capture/text_scan.h"

namespace frametap::capture {
namespace {

bool IsNameByte(char c) { return IsWordByte(c) || IsOneOf(c, ".[]") || (c & 0x80) != 0; }

struct Name {
  std::string_view text;
  bool quoted;
  bool starts_line;
};

Name NameBefore(const TextScan& scan, size_t end) {
  end = scan.SkipBack(end, IsBlank);
  const bool escaped = end >= 3 && scan.Has(end - 3, "%22");
  const bool quoted = escaped || IsQuote(scan.At(end - 1));
  if (quoted) end = scan.SkipBack(end - (escaped ? 3 : 1), [](char c) { return c == '\\'; });
  size_t begin =
      scan.SkipBack(end, [quoted](char c) { return IsNameByte(c) || (quoted && c == ' '); });
  if (scan.At(begin - 1) == '%') begin = std::min(begin + 2, end);
  // `user%5Bpassword%5D`
  if (begin == end && end >= 3 && scan.Has(end - 3, "%5D")) return NameBefore(scan, end - 3);
  const size_t indent = scan.SkipBack(begin, IsBlank);
  return {scan.text.substr(begin, end - begin), quoted,
          indent == 0 || IsLineEnd(scan.text[indent - 1])};
}

// The closing quote of the string that opens at `quote`. In JSON that is itself inside a string,
// the quotes have backslashes before them, and the closing one has as many as the opening one.
size_t StringEnd(const TextScan& scan, size_t quote, size_t backslashes) {
  size_t run = 0;
  for (size_t at = quote + 1; at < scan.text.size(); ++at) {
    if (scan.text[at] == scan.text[quote] && run % (2 * backslashes + 2) == backslashes) {
      return at - backslashes;
    }
    run = scan.text[at] == '\\' ? run + 1 : 0;
  }
  return scan.text.size();
}

size_t BracketEnd(const TextScan& scan, size_t at) {
  for (size_t depth = 0; at < scan.text.size(); ++at) {
    const char c = scan.text[at];
    if (IsQuote(c) && scan.At(at - 1) != '\\') at = StringEnd(scan, at, 0);
    if (IsOneOf(c, "{[(")) ++depth;
    if (IsOneOf(c, "}])") && --depth == 0) return at + 1;
  }
  return scan.text.size();
}

bool AtAssignment(const TextScan& scan, size_t at) {
  const size_t end = scan.Skip(at, [](char c) { return IsNameByte(c) || c == '%'; }, 80);
  return end > at && scan.At(end) == '=';
}

// A value without quotes may hold nearly anything, so only a clear sign ends it.
size_t BareEnd(const TextScan& scan, size_t at, bool to_line_end) {
  for (; at < scan.text.size() && !IsLineEnd(scan.text[at]); ++at) {
    const char c = scan.text[at];
    const char next = scan.At(at + 1);
    if (IsOneOf(c, "&;, ") && AtAssignment(scan, at + (next == ' ' ? 2 : 1))) break;
    if (to_line_end) continue;
    if (IsBlank(c) || (IsQuote(c) && (next == '\0' || IsOneOf(next, ",}]) ")))) break;
  }
  return at;
}

bool IsNothing(std::string_view value) {
  constexpr std::string_view kNothings[] = {"null", "None", "true", "True", "false", "False", "%s"};
  return std::ranges::find(kNothings, value) != std::end(kNothings);
}

struct Extent {
  size_t begin;
  size_t end;
  bool quoted = false;
};

Extent ValueAt(const TextScan& scan, size_t at, const Name& name, char separator) {
  at = scan.Skip(at, [&name](char c) { return IsBlank(c) || (name.quoted && IsLineEnd(c)); });
  if (scan.At(at) == '+' && scan.Has(at + 1, "%22")) ++at;
  if (scan.Has(at, "%22")) return {at + 3, scan.Find(at + 3, "%22"), true};
  const size_t prefix = at + (scan.At(at) == 'b' ? 1 : 0);
  const size_t quote = scan.Skip(prefix, [](char c) { return c == '\\'; }, 8);
  const bool header = separator == ':' && !name.quoted;
  if (IsQuote(scan.At(quote))) return {quote + 1, StringEnd(scan, quote, quote - prefix), true};
  if (header) return {at, scan.Skip(at, [](char c) { return !IsLineEnd(c); })};
  if (IsOneOf(scan.At(at), "{[(")) {
    const size_t end = BracketEnd(scan, at);
    return {at, name.quoted ? end : BareEnd(scan, end, false)};
  }
  const size_t word_end = scan.Skip(at, IsNameByte);
  if (scan.At(word_end) == '(') {  // `SecretStr('a b')`
    return {at, BareEnd(scan, BracketEnd(scan, word_end), false)};
  }
  if (name.quoted) return {at, scan.Skip(at, [](char c) { return !IsOneOf(c, ",}])\r\n"); })};
  // A flag is followed by others, and `Bearer` by its token.
  const bool scheme = scan.Has(at, "Bearer ") || scan.Has(at, "Basic ");
  const bool setting = name.starts_line && !name.text.starts_with('-');
  return {at, BareEnd(scan, scheme ? word_end + 1 : at, setting)};
}

size_t HideValue(TextScan& scan, size_t at, const Name& name, NameClass secrecy, char separator) {
  const size_t start = scan.Skip(at, IsBlank);
  const char first = scan.At(start);
  if (secrecy == NameClass::kSecretIfText && IsOneOf(first, "{[")) return 0;
  const bool count = secrecy == NameClass::kSecretUnlessNumber && ascii::IsDigit(first) &&
                     !IsWordByte(scan.At(scan.Skip(start, ascii::IsDigit, 12)));
  if (count) return 0;
  const Extent value = ValueAt(scan, at, name, separator);
  if (value.begin >= value.end) return 0;
  const std::string_view text = scan.text.substr(value.begin, value.end - value.begin);
  if (!value.quoted && IsNothing(text)) return 0;
  return scan.Hide(value.begin, value.end, Redaction::kName);
}

// `name="password"` in a multipart form, or `"name": "password"` before a `"value"`.
size_t ScanLabel(TextScan& scan, size_t at) {
  const size_t quote = scan.Skip(at, IsBlank);
  const size_t end = scan.Skip(quote + 1, IsNameByte, 80);
  scan.labelled = IsQuote(scan.At(quote)) && IsQuote(scan.At(end)) &&
                  scan.names.IsSecretLabel(scan.text.substr(quote + 1, end - quote - 1));
  if (!scan.labelled || !scan.Has(end + 1, "\r\n")) return 0;
  const size_t body = scan.Find(end, "\r\n\r\n") + 4;
  return scan.Hide(body, scan.Find(body, "\r\n--"), Redaction::kName);
}

}  // namespace

size_t ScanAssignment(TextScan& scan, size_t begin, size_t end) {
  const Name name = NameBefore(scan, begin);
  // Times and addresses are full of colons.
  if (name.text.empty() || ascii::IsDigit(name.text.front())) return 0;
  NameClass secrecy = scan.names.Classify(name.text);
  if (secrecy == NameClass::kLabel) return ScanLabel(scan, end);
  if (secrecy == NameClass::kLabelled && scan.labelled) secrecy = NameClass::kSecret;
  if (!IsSecret(secrecy)) return 0;
  // A place in a traceback, such as `token.py:12`.
  if (!name.quoted && scan.text[begin] == ':' && name.text.ends_with(".py")) return 0;
  scan.labelled = false;
  end = scan.Skip(end, [](char c) { return c == '=' || c == '>'; }, 1);
  return HideValue(scan, end, name, secrecy, scan.text[begin]);
}

size_t ScanPair(TextScan& scan, size_t comma) {
  const size_t begin = scan.SkipBack(comma - 1, IsNameByte);
  if (scan.At(begin - 1) != scan.text[comma - 1]) return 0;
  const Name name{scan.text.substr(begin, comma - 1 - begin), true, false};
  const char opener = scan.At(begin - (scan.At(begin - 2) == 'b' ? 3 : 2));
  if (!IsOneOf(opener, "([") && !name.text.starts_with('-')) return 0;
  const NameClass secrecy = scan.names.Classify(name.text);
  return IsSecret(secrecy) ? HideValue(scan, comma + 1, name, secrecy, ',') : 0;
}

size_t ScanElement(TextScan& scan, size_t bracket) {
  const size_t begin = scan.SkipBack(bracket, [](char c) { return IsWordByte(c) || c == ':'; });
  const std::string_view name = scan.text.substr(begin, bracket - begin);
  if (scan.At(begin - 1) != '<' || !IsSecret(scan.names.Classify(name))) return 0;
  return scan.Hide(bracket + 1, scan.Find(bracket, "</"), Redaction::kName);
}

size_t ScanFlag(TextScan& scan, size_t dashes) {
  if (!ascii::IsLetter(scan.At(dashes + 2))) return 0;
  const size_t end = scan.Skip(dashes, IsWordByte, 80);
  if (scan.At(end) != ' ' || scan.Has(end + 1, "--")) return 0;
  const Name name{scan.text.substr(dashes, end - dashes), false, false};
  const NameClass secrecy = scan.names.Classify(name.text);
  return IsSecret(secrecy) ? HideValue(scan, end, name, secrecy, ' ') : 0;
}

}  // namespace frametap::capture
