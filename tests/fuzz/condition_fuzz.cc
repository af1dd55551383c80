// The input is a condition, and after a NUL the values to judge it on.
#include <algorithm>
#include <cstdlib>

#include "proto/model/condition.h"
#include "proto/model/path_pattern.h"
#include "proto/model/utf8.h"

namespace frametap {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::string text(input.substr(0, input.find('\0')));
  const std::string_view values = input.substr(std::min(input.size(), text.size() + 1));
  std::string error;
  const std::optional<Condition> condition = Condition::Parse(text, &error);
  if (!condition) {
    const auto moves_cursor = [](char c) { return c >= 0 && c < ' ' && c != '\n'; };
    if (!IsUtf8(error) || std::ranges::any_of(error, moves_cursor)) std::abort();
    if (!error.contains('^') || error.size() > 2000) std::abort();
    return 0;
  }
  for (const std::string& path : condition->paths()) {
    if (!PathPattern::Parse(path)) std::abort();
  }
  const Verdict verdict = condition->Judge({&values, 1}, size);
  // The negation may be over a limit.
  if (const auto negation = Condition::Parse("not (" + text + ")", nullptr)) {
    const Verdict opposite = negation->Judge({&values, 1}, size);
    if ((verdict == Verdict::kUnknown) != (opposite == verdict)) std::abort();
    if (verdict != Verdict::kUnknown && opposite == Verdict::kUnknown) std::abort();
  }
  return 0;
}

}  // namespace frametap
