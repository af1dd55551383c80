#include "proto/model/path_pattern.h"

#include <charconv>
#include <utility>

namespace frametap {

bool PatternStep::Matches(StepView child, uint64_t length) const {
  if (!step) return child.form != StepForm::kAttr;
  if (step->form != StepForm::kIndex) return step->view() == child;
  if (child.form == StepForm::kIndex) {
    return static_cast<uint64_t>(child.index) == step->index + (step->index < 0 ? length : 0);
  }
  if (child.form != StepForm::kLiteralKey) return false;
  int64_t key = 0;
  const auto [end, error] = std::from_chars(child.text.begin(), child.text.end(), key);
  return error == std::errc() && end == child.text.end() && key == step->index;
}

std::optional<PathPattern> PathPattern::Parse(std::string_view text, std::string* error) {
  TextCursor cursor{text};
  std::optional<PathPattern> pattern = ParsePrefix(cursor);
  if (pattern && !cursor.AtEnd()) pattern = cursor.Fail("'.' or '['");
  if (!pattern && error != nullptr) *error = cursor.ErrorText();
  return pattern;
}

std::optional<PathPattern> PathPattern::ParsePrefix(TextCursor& cursor) {
  PathPattern pattern;
  do {
    PatternStep next;
    if (!cursor.Take("[*]")) {
      next.step = ParseStep(cursor, pattern.steps.empty());
      if (!next.step) return std::nullopt;
    }
    pattern.steps.push_back(std::move(next));
  } while (AtStep(cursor, false));
  return pattern;
}

std::string PathPattern::ToString() const {
  std::string text;
  for (const PatternStep& next : steps) {
    if (next.step) {
      AppendStep(next.step->view(), text);
    } else {
      text += "[*]";
    }
  }
  return text;
}

}  // namespace frametap
