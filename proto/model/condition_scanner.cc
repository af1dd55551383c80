#include "proto/model/condition_scanner.h"

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "proto/model/ascii.h"
#include "proto/model/units.h"
#include "proto/model/value_quoting.h"

namespace frametap::condition {
namespace {

using Hint = std::pair<std::string_view, std::string_view>;

constexpr Hint kWordHints[] = {
    {"null", "write None"},
    {"NULL", "write None"},
    {"nil", "write None"},
    {"none", "write None"},
    {"true", "write True"},
    {"TRUE", "write True"},
    {"false", "write False"},
    {"FALSE", "write False"},
    {"AND", "write and"},
    {"OR", "write or"},
    {"NOT", "write not"},
    {"IN", "write in"},
    {"contains", "write 'part' in text"},
};

constexpr Hint kSymbolHints[] = {
    {"&", "write and"},
    {"|", "write or"},
    {"=>", "write >="},
    {"=<", "write <="},
    {"=", "write == to compare"},
    {"!", "write not, or != to compare"},
    {">", "write != for unequal"},
    {"$", "write a name without $"},
    {"(", "a condition calls no methods; for text, write 'part' in text"},
};

bool IsWordByte(char c) {
  return ascii::IsLetter(c) || ascii::IsDigit(c) || c == '_' || (c & 0x80);
}
bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

size_t CountCharacters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, IsContinuation);
}

bool AtQuote(std::string_view text) {
  text.remove_prefix(text.starts_with('b') ? 1 : 0);
  return text.starts_with('"') || text.starts_with('\'');
}

bool AtNumber(std::string_view text) {
  text.remove_prefix(text.starts_with('-') ? 1 : 0);
  text.remove_prefix(text.starts_with('.') ? 1 : 0);
  return !text.empty() && ascii::IsDigit(text.front());
}

// A number with any unit or other letters that cling to it.
std::string_view NumberToken(std::string_view text) {
  size_t end = 1;
  const auto in_token = [&](char c) {
    return IsWordByte(c) || c == '.' || ((c == '-' || c == '+') && (text[end - 1] | 0x20) == 'e');
  };
  while (end < text.size() && in_token(text[end])) ++end;
  return text.substr(0, end);
}

template <typename Number, typename... Base>
bool ParseWhole(std::string_view text, Number& number, Base... base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end();
}

}  // namespace

std::string_view HintForWord(std::string_view word) {
  const auto* hint = std::ranges::find(kWordHints, word, &Hint::first);
  return hint == std::end(kWordHints) ? "" : hint->second;
}

size_t Scanner::Position() {
  const size_t next = cursor_.text.find_first_not_of(" \t\r\n", cursor_.position);
  return cursor_.position = std::min(next, cursor_.text.size());
}

bool Scanner::Take(std::string_view symbol) {
  Position();
  return cursor_.Take(symbol);
}

std::string_view Scanner::PeekWord() {
  const std::string_view rest = Rest();
  const auto* start = rest.begin() + (rest.starts_with('@') ? 1 : 0);
  return {rest.begin(), std::find_if_not(start, rest.end(), IsWordByte)};
}

bool Scanner::TakeWord(std::string_view word) { return PeekWord() == word && Take(word); }

bool Scanner::AtLiteral() {
  const std::string_view rest = Rest();
  const std::string_view word = PeekWord();
  return AtQuote(rest) || AtNumber(rest) || rest.find_first_of("([{") == 0 || word == "None" ||
         word == "True" || word == "False";
}

std::optional<PathPattern> Scanner::TakePath() {
  Position();
  std::optional<PathPattern> path = PathPattern::ParsePrefix(cursor_);
  return path ? path : Fail(cursor_.position, "expected " + std::string(cursor_.expected));
}

std::optional<Datum> Scanner::TakeLiteral(Context context, size_t nesting) {
  const size_t start = Position();
  if (Rest().find_first_of("([{") == 0) return TakeContainer(context, nesting);
  if (context == Context::kTypeName) return TakeTypeName();
  if (AtNumber(Rest())) return TakeNumber(context);
  if (context == Context::kDuration) return Expected("a duration such as 10ms");
  if (TakeWord("None")) return Datum{.kind = ValueKind::kNone, .type = "NoneType"};
  if (const bool truth = TakeWord("True"); truth || TakeWord("False")) {
    return Datum{.kind = ValueKind::kBool, .integer = truth ? 1 : 0, .type = "bool"};
  }
  if (!AtQuote(Rest())) return Expected("a literal such as 1, 'a' or None");
  std::optional<Literal> text = ParseLiteral(cursor_);
  if (!text) {
    return cursor_.AtEnd() ? Fail(start, "this quote is never closed")
                           : Fail(cursor_.position, "expected " + std::string(cursor_.expected));
  }
  return Keep(text->kind == Literal::Kind::kStr ? ValueKind::kStr : ValueKind::kBytes,
              std::move(text->text));
}

std::optional<Datum> Scanner::TakeContainer(Context context, size_t nesting) {
  if (nesting == kMaxNesting) return Fail(Position(), "literals can be nested 32 deep at most");
  const char opener = Rest().front();
  const std::string_view closer = opener == '(' ? ")" : opener == '[' ? "]" : "}";
  ++cursor_.position;
  std::vector<Datum> items;
  while (!Take(closer)) {
    const size_t start = Position();
    const std::optional<Datum> item = TakeLiteral(context, nesting + 1);
    if (!item) return std::nullopt;
    if (opener == '(' && items.empty() && Take(")")) return item;  // Only parentheses.
    if (opener == '{' && item->kind >= ValueKind::kList && item->kind != ValueKind::kTuple) {
      return Fail(start, "a set cannot hold a list or a set", "write a tuple");
    }
    items.push_back(*item);
    if (!Take(",") && !Rest().starts_with(closer)) {
      return Expected("',' or '" + std::string(closer) + "'");
    }
  }
  const ValueKind kind = opener == '('   ? ValueKind::kTuple
                         : opener == '[' ? ValueKind::kList
                         : items.empty() ? ValueKind::kDict
                                         : ValueKind::kSet;
  const std::vector<Datum>& kept = program_.items.emplace_back(std::move(items));
  return Datum{.kind = kind, .integer = std::ssize(kept), .handle = kept.data()};
}

std::optional<Datum> Scanner::TakeNumber(Context context) {
  const size_t start = Position();
  const std::string_view token = NumberToken(Rest());
  cursor_.position += token.size();
  std::string digits(token);
  std::erase(digits, '_');
  const auto duration = ParseDuration(digits);
  if (context == Context::kDuration) {
    if (duration) return Datum::Int(duration->count());
    return Fail(start, "expected a duration", "write a number and its unit, such as 10ms or 1.5s");
  }
  int64_t integer = 0;
  if (ParseWhole(digits, integer) ||
      (digits.starts_with("0x") && ParseWhole(std::string_view(digits).substr(2), integer, 16))) {
    return Datum::Int(integer);
  }
  if (digits.find_first_not_of("0123456789", 1) == std::string::npos) {
    return Keep(ValueKind::kNumber, std::move(digits));
  }
  double real = 0;
  if (ParseWhole(digits, real)) return Datum::Float(real);
  return duration ? Fail(start, "a duration can be compared only with @duration")
                  : Fail(start, "this is not a number that fits an int or a float");
}

// Snapshots name a class without its module, so `decimal.Decimal` is `Decimal`.
std::optional<Datum> Scanner::TakeTypeName() {
  std::string_view name;
  if (AtQuote(Rest())) {
    const std::optional<Datum> text = TakeLiteral(Context::kValue);
    if (!text) return std::nullopt;
    name = text->text.substr(text->text.rfind('.') + 1);
  } else {
    do {
      name = PeekWord();
      if (name.empty() || name.starts_with('@') || AtNumber(name)) {
        return Expected("the name of a type");
      }
      cursor_.position += name.size();
    } while (cursor_.Take("."));
  }
  return Keep(ValueKind::kStr, std::string(name == "None" ? "NoneType" : name));
}

Datum Scanner::Keep(ValueKind kind, std::string text) {
  const std::string& kept = program_.texts.emplace_back(std::move(text));
  const size_t length = kind == ValueKind::kStr ? CountCharacters(kept) : kept.size();
  return {.kind = kind, .integer = static_cast<int64_t>(length), .text = kept};
}

std::nullopt_t Scanner::Fail(size_t position, std::string problem, std::string hint) {
  error_position_ = position;
  problem_ = std::move(problem);
  hint_ = std::move(hint);
  return std::nullopt;
}

std::nullopt_t Scanner::Expected(std::string_view what) {
  const std::string_view rest = Rest();
  std::string_view hint = HintForWord(PeekWord());
  const auto* symbol = std::ranges::find_if(
      kSymbolHints, [rest](const Hint& known) { return rest.starts_with(known.first); });
  if (symbol != std::end(kSymbolHints)) hint = symbol->second;
  if (rest.find_first_of("+-*/%") == 0) hint = "a condition does no arithmetic";
  return Fail(Position(), "expected " + std::string(what), std::string(hint));
}

std::string Scanner::ErrorText() const {
  constexpr size_t kShownBytes = 60;
  const std::string_view text = cursor_.text;
  size_t begin = error_position_ - std::min(error_position_, kShownBytes);
  size_t end = std::min(text.size(), error_position_ + kShownBytes);
  while (begin < error_position_ && IsContinuation(text[begin])) ++begin;
  while (end > error_position_ && end < text.size() && IsContinuation(text[end])) --end;

  std::string line = begin > 0 ? "  ..." : "  ";
  AppendPrintable(text.substr(begin, error_position_ - begin), line);
  const size_t indent = CountCharacters(line);
  AppendPrintable(text.substr(error_position_, end - error_position_), line);
  if (end < text.size()) line += "...";

  std::string message;
  AppendPrintable(problem_, message);
  message += " at column " + std::to_string(CountCharacters(text.substr(0, error_position_)) + 1);
  message.append("\n").append(line).append("\n").append(indent, ' ').append("^");
  if (!hint_.empty()) AppendPrintable(hint_, message += '\n');
  return message;
}

}  // namespace frametap::condition
