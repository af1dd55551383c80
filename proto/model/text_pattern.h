// Regular expressions for `redact_patterns`. They run inside the service, so matching never
// backtracks, recurses or allocates: its time is at most the text's size times the pattern's.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace frametap {

// Immutable, and safe between threads. Classes and `.` match one byte.
class TextPattern {
 public:
  static constexpr size_t kMaxInstructions = 512;

  struct Instruction {
    enum class Kind : uint8_t { kByte, kFork, kJump, kStart, kEnd, kBoundary };

    Kind kind = Kind::kByte;
    int16_t offset = 0;  // kJump goes there; kFork goes there and on.
    std::bitset<256> bytes;
  };

  // Python's syntax, without backreferences and lookaround. On failure, `error` says why.
  static std::optional<TextPattern> Parse(std::string_view text, std::string* error);

  // Calls `found(context, begin, end)` for spans that together cover every match. If the text is
  // not `whole`, a match that is still under way at its end counts too.
  void FindAll(std::string_view text, bool whole, void (*found)(void*, size_t, size_t),
               void* context) const;

 private:
  // A match is found on running past the last instruction.
  std::vector<Instruction> program_;
  std::bitset<256> first_bytes_;
};

}  // namespace frametap
