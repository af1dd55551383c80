#include "proto/model/value_literal.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "proto/model/value_quoting.h"

namespace frametap {
namespace {

using Kind = Literal::Kind;

// Reads what follows a backslash.
std::optional<char32_t> ParseEscape(TextCursor& cursor, Kind kind) {
  constexpr std::pair<std::string_view, char> kSimple[] = {{"n", '\n'},  {"r", '\r'}, {"t", '\t'},
                                                           {"\\", '\\'}, {"'", '\''}, {"\"", '"'}};
  for (const auto& [letter, character] : kSimple) {
    if (cursor.Take(letter)) return character;
  }
  size_t count = cursor.Take("x") ? 2 : 0;
  if (count == 0 && kind == Kind::kStr) count = cursor.Take("u") ? 4 : cursor.Take("U") ? 8 : 0;
  const std::string_view digits = cursor.Rest().substr(0, count);
  uint32_t code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, 16);
  if (error != std::errc() || end != digits.begin() + count || code > 0x10FFFF) {
    return cursor.Fail(R"(an escape such as \n, \\, \x1b or \u20ac)");
  }
  cursor.position += count;
  return code;
}

std::optional<Literal> ParseQuoted(TextCursor& cursor, Kind kind) {
  const std::string_view quote = cursor.Rest().substr(0, 1);
  ++cursor.position;
  Literal literal{kind};
  while (!cursor.Take(quote)) {
    if (cursor.AtEnd()) return cursor.Fail("a closing quote");
    std::optional<char32_t> character;
    if (cursor.Take("\\")) {
      character = ParseEscape(cursor, kind);
      if (!character) return std::nullopt;
    } else {
      std::string_view rest = cursor.Rest();
      character = TakeCharacter(rest);
      if (kind == Kind::kBytes && *character >= 0x80) return cursor.Fail("ASCII in bytes");
      cursor.position = cursor.text.size() - rest.size();
    }
    if (kind == Kind::kBytes) {
      literal.text += static_cast<char>(*character);
    } else {
      char encoded[4];
      literal.text.append(encoded, EncodeCharacter(*character, encoded));
    }
  }
  return literal;
}

std::optional<Literal> ParseNumber(TextCursor& cursor) {
  const std::string_view rest = cursor.Rest();
  double number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  if (error == std::errc::invalid_argument) return cursor.Fail("a literal such as 1, 'a' or None");
  std::string_view digits(rest.begin(), end);
  const size_t size = digits.size();
  const bool negative = digits.starts_with('-');
  digits.remove_prefix(negative ? 1 : 0);
  if (digits.find_first_not_of("0123456789") == std::string_view::npos) {
    cursor.position += size;
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size() - 1));
    return Literal{Kind::kInt, std::string(negative && digits != "0" ? "-" : "").append(digits)};
  }
  if (error != std::errc()) return cursor.Fail("a number that fits a float");
  cursor.position += size;
  char text[kMaxFloatText];
  return Literal{Kind::kFloat, std::string(text, FormatFloat(number, text))};
}

std::optional<Literal> ParseNested(TextCursor& cursor, size_t nesting) {
  if (cursor.Take("None")) return Literal{Kind::kNone};
  if (cursor.Take("True")) return Literal{Kind::kTrue};
  if (cursor.Take("False")) return Literal{Kind::kFalse};
  const std::string_view rest = cursor.Rest();
  if (rest.starts_with('\'') || rest.starts_with('"')) return ParseQuoted(cursor, Kind::kStr);
  if (rest.starts_with("b'") || rest.starts_with("b\"")) {
    ++cursor.position;
    return ParseQuoted(cursor, Kind::kBytes);
  }
  if (!cursor.Take("(")) return ParseNumber(cursor);
  if (nesting == kMaxLiteralNesting) return cursor.Fail("tuples nested at most 16 deep");
  Literal tuple{Kind::kTuple};
  for (cursor.SkipSpaces(); !cursor.Take(")"); cursor.SkipSpaces()) {
    std::optional<Literal> item = ParseNested(cursor, nesting + 1);
    if (!item) return std::nullopt;
    cursor.SkipSpaces();
    if (tuple.items.empty() && cursor.Take(")")) return item;  // Only parentheses.
    tuple.items.push_back(std::move(*item));
    if (!cursor.Take(",") && !cursor.Rest().starts_with(')')) return cursor.Fail("',' or ')'");
  }
  return tuple;
}

}  // namespace

bool TextCursor::Take(std::string_view expected_text) {
  if (!Rest().starts_with(expected_text)) return false;
  position += expected_text.size();
  return true;
}

void TextCursor::SkipSpaces() {
  position = std::min(text.find_first_not_of(' ', position), text.size());
}

std::nullopt_t TextCursor::Fail(std::string_view what_was_expected) {
  expected = what_was_expected;
  return std::nullopt;
}

std::string TextCursor::ErrorText() const {
  constexpr size_t kMaxShownBytes = 200;
  size_t column = 1;
  for (std::string_view before = text.substr(0, position); !before.empty(); ++column) {
    TakeCharacter(before);
  }
  std::string message = "expected ";
  message.append(expected).append(" at column ").append(std::to_string(column)).append(" of \"");
  AppendPrintable(text.substr(0, kMaxShownBytes), message);
  return message.append(text.size() > kMaxShownBytes ? "...\"" : "\"");
}

std::optional<Literal> ParseLiteral(TextCursor& cursor) { return ParseNested(cursor, 0); }

void AppendLiteral(const Literal& literal, std::string& out) {
  switch (literal.kind) {
    case Kind::kNone:
      out += "None";
      return;
    case Kind::kTrue:
      out += "True";
      return;
    case Kind::kFalse:
      out += "False";
      return;
    case Kind::kInt:
    case Kind::kFloat:
      out += literal.text;
      return;
    case Kind::kStr:
      return AppendQuoted(literal.text, out);
    case Kind::kBytes:
      return AppendQuotedBytes(literal.text, out);
    case Kind::kTuple:
      out += '(';
      for (const Literal& item : literal.items) {
        if (&item != literal.items.data()) out += ", ";
        AppendLiteral(item, out);
      }
      out += literal.items.size() == 1 ? ",)" : ")";
  }
}

char* FormatFloat(double number, char* out) {
  if (std::isnan(number)) return std::copy_n("nan", 3, out);
  const double magnitude = std::abs(number);
  const bool fixed = number == 0 || (magnitude >= 1e-4 && magnitude < 1e16);
  const auto format = fixed ? std::chars_format::fixed : std::chars_format::scientific;
  char* end = std::to_chars(out, out + kMaxFloatText, number, format).ptr;
  return fixed && std::find(out, end, '.') == end ? std::copy_n(".0", 2, end) : end;
}

}  // namespace frametap
