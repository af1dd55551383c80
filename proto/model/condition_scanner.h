// The words, literals and error messages of the condition language.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "proto/model/condition_program.h"
#include "proto/model/value_literal.h"

namespace frametap::condition {

class Scanner {
 public:
  // What a literal is compared with decides what it may hold.
  enum class Context : uint8_t { kValue, kTypeName, kDuration };

  // Literals borrow from `program`.
  Scanner(std::string_view text, Program& program) : cursor_{text}, program_(program) {}

  // These skip any spaces first.
  size_t Position();
  std::string_view Rest() { return cursor_.text.substr(Position()); }
  bool Take(std::string_view symbol);
  // The name that comes next, if any, with its `@`.
  std::string_view PeekWord();
  bool TakeWord(std::string_view word);
  bool AtLiteral();
  std::optional<Datum> TakeLiteral(Context context, size_t nesting = 0);
  std::optional<PathPattern> TakePath();

  void MoveTo(size_t position) { cursor_.position = position; }

  std::nullopt_t Fail(size_t position, std::string problem, std::string hint = {});
  // With a hint if what stands here belongs to another language.
  std::nullopt_t Expected(std::string_view what);
  std::string ErrorText() const;

 private:
  std::optional<Datum> TakeContainer(Context context, size_t nesting);
  std::optional<Datum> TakeNumber(Context context);
  std::optional<Datum> TakeTypeName();
  Datum Keep(ValueKind kind, std::string text);

  TextCursor cursor_;
  Program& program_;
  size_t error_position_ = 0;
  std::string problem_;
  std::string hint_;
};

// What to write in place of a word such as `null`; else empty.
std::string_view HintForWord(std::string_view word);

}  // namespace frametap::condition
