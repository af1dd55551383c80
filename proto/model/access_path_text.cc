// The text of one step: printing and parsing, side by side so that they stay inverses.
#include <charconv>

#include "proto/model/access_path.h"
#include "proto/model/value_quoting.h"

namespace frametap {
namespace {

bool IsDigit(char32_t character) { return character >= '0' && character <= '9'; }

bool IsNameCharacter(char32_t character) {
  if (character >= 0x80) return IsPrintable(character) && character != kReplacementCharacter;
  const char32_t lower = character | 0x20;
  return (lower >= 'a' && lower <= 'z') || IsDigit(character) || character == '_';
}

// The size of the name that `text` starts with. Only a root's can start with `@`.
size_t NameSize(std::string_view text, bool root) {
  const size_t start = root && text.starts_with('@') ? 1 : 0;
  size_t end = start;
  for (std::string_view rest = text.substr(start); !rest.empty(); end = text.size() - rest.size()) {
    const char32_t character = TakeCharacter(rest);
    if (!IsNameCharacter(character) || (end == start && IsDigit(character))) break;
  }
  return end == start ? 0 : end;
}

bool IsName(std::string_view text, bool root) {
  return !text.empty() && NameSize(text, root) == text.size();
}

void AppendName(std::string_view name, bool root, std::string& out) {
  if (IsName(name, root)) {
    out += name;
  } else {
    AppendQuoted(name, out);
  }
}

bool AtQuote(const TextCursor& cursor) {
  return cursor.Rest().starts_with('\'') || cursor.Rest().starts_with('"');
}

std::optional<std::string> ParseName(TextCursor& cursor, bool root) {
  if (AtQuote(cursor)) {
    std::optional<Literal> name = ParseLiteral(cursor);
    return name ? std::optional(std::move(name->text)) : std::nullopt;
  }
  const std::string_view name = cursor.Rest().substr(0, NameSize(cursor.Rest(), root));
  if (name.empty()) return cursor.Fail("a name");
  cursor.position += name.size();
  return std::string(name);
}

std::optional<int64_t> ParseIndex(TextCursor& cursor, std::string_view expected) {
  const std::string_view rest = cursor.Rest();
  int64_t index = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), index);
  if (error != std::errc()) return cursor.Fail(expected);
  cursor.position += end - rest.begin();
  return index;
}

std::optional<AccessStep> ParseOpaqueKey(TextCursor& cursor) {
  const std::optional<std::string> type = ParseName(cursor, false);
  if (!type) return std::nullopt;
  if (!cursor.Take(" #")) return cursor.Fail("' #' and a position");
  const std::optional<int64_t> position = ParseIndex(cursor, "a position");
  if (!position) return std::nullopt;
  if (!cursor.Take(">")) return cursor.Fail("'>'");
  return AccessStep({StepForm::kOpaqueKey, *position, *type});
}

std::optional<AccessStep> ParseSubscript(TextCursor& cursor) {
  if (cursor.Take("<")) return ParseOpaqueKey(cursor);
  if (AtQuote(cursor) || cursor.Take("key=")) {
    const std::optional<Literal> key = ParseLiteral(cursor);
    return key ? std::optional(AccessStep::ForKey(*key)) : std::nullopt;
  }
  const std::optional<int64_t> index = ParseIndex(cursor, "an index, a quoted key or key=LITERAL");
  return index ? std::optional(AccessStep(StepView::Index(*index))) : std::nullopt;
}

}  // namespace

void AppendStep(StepView step, std::string& path) {
  if (step.form == StepForm::kAttr) {
    const bool root = path.empty();
    if (!root || !IsName(step.text, root)) path += '.';
    return AppendName(step.text, root, path);
  }
  path += '[';
  if (step.form == StepForm::kIndex) {
    path += std::to_string(step.index);
  } else if (step.form == StepForm::kStringKey) {
    AppendQuoted(step.text, path);
  } else if (step.form == StepForm::kLiteralKey) {
    path += "key=";
    AppendPrintable(step.text, path);
  } else {
    path += '<';
    AppendName(step.text, false, path);
    path.append(" #").append(std::to_string(step.index)).append(">");
  }
  path += ']';
}

std::string PathText(std::span<const StepView> steps) {
  std::string text;
  for (const StepView& step : steps) AppendStep(step, text);
  return text;
}

bool AtStep(const TextCursor& cursor, bool first) {
  const std::string_view rest = cursor.Rest();
  return rest.starts_with('.') || rest.starts_with('[') || (first && NameSize(rest, true) > 0);
}

std::optional<AccessStep> ParseStep(TextCursor& cursor, bool first) {
  if (!AtStep(cursor, first)) return cursor.Fail(first ? "a name, '.' or '['" : "'.' or '['");
  if (!cursor.Take("[")) {
    cursor.Take(".");
    const std::optional<std::string> name = ParseName(cursor, first);
    return name ? std::optional(AccessStep(StepView::Attr(*name))) : std::nullopt;
  }
  cursor.SkipSpaces();
  std::optional<AccessStep> step = ParseSubscript(cursor);
  if (!step) return std::nullopt;
  cursor.SkipSpaces();
  if (!cursor.Take("]")) return cursor.Fail("']'");
  return step;
}

}  // namespace frametap
