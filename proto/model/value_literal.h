// Python literals, as they appear in path text: None, True, 1, 1.5, 'a', b'a' and tuples of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace frametap {

inline constexpr size_t kMaxLiteralNesting = 16;

struct Literal {
  enum class Kind : uint8_t { kNone, kTrue, kFalse, kInt, kFloat, kStr, kBytes, kTuple };

  Kind kind = Kind::kNone;
  // The content of a string or of bytes; the canonical digits of a number.
  std::string text;
  std::vector<Literal> items;
};

// Where parsing stands, and why it stopped if it failed.
struct TextCursor {
  bool AtEnd() const { return position >= text.size(); }
  std::string_view Rest() const { return text.substr(position); }
  // Moves past `expected` if that comes next.
  bool Take(std::string_view expected);
  void SkipSpaces();
  std::nullopt_t Fail(std::string_view what_was_expected);
  // "expected ']' at column 7 of 'a.b[12'".
  std::string ErrorText() const;

  std::string_view text;
  size_t position = 0;
  std::string_view expected;
};

// Reads one literal and leaves the cursor after it. Strings take either quote.
std::optional<Literal> ParseLiteral(TextCursor& cursor);

// The canonical text: two literals have the same text if they have the same type and value.
void AppendLiteral(const Literal& literal, std::string& out);

// Writes `number` as Python's repr does, and returns the end.
inline constexpr size_t kMaxFloatText = 32;
char* FormatFloat(double number, char* out);

}  // namespace frametap
