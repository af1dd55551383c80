// The language of `--when` and `--where`. docs/conditions.md describes it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace frametap {

enum class Verdict : uint8_t { kFalse, kTrue, kUnknown };

namespace condition {
struct Program;
}

// Immutable, cheap to copy, and safe between threads.
class Condition {
 public:
  // On failure, `error` has several lines: what is wrong and where, the text, a caret, and perhaps
  // a suggestion. It is safe on a terminal.
  static std::optional<Condition> Parse(std::string_view text, std::string* error);

  // The distinct names that paths start with, `@return` and `@duration` among them.
  std::span<const std::string> roots() const;
  // Every path but `@duration`, as text for the `capture` option.
  std::vector<std::string> paths() const;

  // On captured values. `lists` are encoded as in values.h, and are searched in order for each
  // root. Without a duration, whatever rests on `@duration` is unknown. Allocates nothing.
  Verdict Judge(std::span<const std::string_view> lists, std::optional<uint64_t> duration_ns) const;

  const condition::Program& program() const { return *program_; }

 private:
  explicit Condition(std::shared_ptr<const condition::Program> program)
      : program_(std::move(program)) {}

  std::shared_ptr<const condition::Program> program_;
};

}  // namespace frametap
