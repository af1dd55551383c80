#include "proto/model/text_pattern.h"

#include <array>
#include <charconv>
#include <span>
#include <utility>

#include "proto/model/ascii.h"
#include "proto/model/value_literal.h"

namespace frametap {
namespace {

using Instruction = TextPattern::Instruction;
using Op = Instruction::Kind;
using Program = std::vector<Instruction>;
using Bytes = std::bitset<256>;

constexpr size_t kMaxInstructions = TextPattern::kMaxInstructions;
constexpr size_t kMaxGroupNesting = 16;
constexpr size_t kUnbounded = SIZE_MAX;

Bytes Range(uint8_t low, uint8_t high) { return ~Bytes() >> (255 - high + low) << low; }
Bytes WordBytes() { return Range('a', 'z') | Range('A', 'Z') | Range('0', '9') | Range('_', '_'); }

Instruction Branch(Op kind, ptrdiff_t offset) { return {kind, static_cast<int16_t>(offset)}; }
void Extend(Program& program, const Program& more) {
  program.insert(program.end(), more.begin(), more.end());
}

class Compiler {
 public:
  explicit Compiler(TextCursor& cursor) : cursor_(cursor), any_case_(cursor.Take("(?i)")) {}

  std::optional<Program> Alternatives(size_t nesting) {
    std::optional<Program> program = Sequence(nesting);
    while (program && cursor_.Take("|")) {
      const std::optional<Program> other = Sequence(nesting);
      if (!other) return std::nullopt;
      program->insert(program->begin(), Branch(Op::kFork, std::ssize(*program) + 2));
      program->push_back(Branch(Op::kJump, std::ssize(*other) + 1));
      Extend(*program, *other);
      if (program->size() > kMaxInstructions) return TooLong();
    }
    return program;
  }

 private:
  std::nullopt_t TooLong() { return cursor_.Fail("at most 512 steps, with repeats written out"); }
  bool At(std::string_view bytes) const {
    return !cursor_.AtEnd() && bytes.contains(cursor_.Rest().front());
  }
  uint8_t Next() { return static_cast<uint8_t>(cursor_.text[cursor_.position++]); }

  std::optional<Program> Sequence(size_t nesting) {
    Program program;
    while (!cursor_.AtEnd() && !At("|)")) {
      std::optional<Program> part = Atom(nesting);
      if (part && At("*+?{")) part = Repeat(*part);
      if (!part) return std::nullopt;
      Extend(program, *part);
      if (program.size() > kMaxInstructions) return TooLong();
    }
    return program;
  }

  size_t Count(size_t otherwise) {
    const std::string_view rest = cursor_.Rest();
    cursor_.position += std::from_chars(rest.begin(), rest.end(), otherwise).ptr - rest.begin();
    return otherwise;
  }

  std::optional<Program> Repeat(const Program& atom) {
    const uint8_t sign = Next();
    size_t least = sign == '+' ? 1 : 0;
    size_t most = sign == '?' ? 1 : kUnbounded;
    if (sign == '{') {
      least = Count(0);
      most = cursor_.Take(",") ? Count(kUnbounded) : least;
      if (least > most || !cursor_.Take("}")) return cursor_.Fail("a count such as {3} or {2,5}");
    }
    cursor_.Take("?");  // Every match is hidden, so laziness changes nothing.
    const size_t copies = most == kUnbounded ? least : most;
    if (copies > kMaxInstructions || copies * atom.size() > kMaxInstructions) return TooLong();
    Program program;
    for (size_t i = 0; i < copies; ++i) {
      if (i >= least) program.push_back(Branch(Op::kFork, std::ssize(atom) + 1));
      Extend(program, atom);
    }
    if (most == kUnbounded) {
      program.push_back(Branch(Op::kFork, std::ssize(atom) + 2));
      Extend(program, atom);
      program.push_back(Branch(Op::kJump, -std::ssize(atom) - 1));
    }
    return program;
  }

  std::optional<Program> Atom(size_t nesting) {
    if (cursor_.Take("(?:") || cursor_.Take("(")) {
      if (At("?")) return cursor_.Fail("a plain group: there is no lookaround");
      if (nesting == kMaxGroupNesting) return cursor_.Fail("groups nested at most 16 deep");
      std::optional<Program> group = Alternatives(nesting + 1);
      if (group && !cursor_.Take(")")) return cursor_.Fail("')'");
      return group;
    }
    if (At("*+?{")) return cursor_.Fail("something to repeat");
    if (cursor_.Take("^")) return Program{{Op::kStart}};
    if (cursor_.Take("$")) return Program{{Op::kEnd}};
    if (cursor_.Take("\\b")) return Program{{Op::kBoundary}};
    if (cursor_.Take(".")) return Program{{Op::kByte, 0, ~Range('\n', '\n')}};
    const std::optional<Bytes> bytes = cursor_.Take("[") ? Class() : Single();
    if (!bytes) return std::nullopt;
    return Program{{Op::kByte, 0, *bytes}};
  }

  Bytes Folded(const Bytes& bytes) const {
    if (!any_case_) return bytes;
    return bytes | (bytes & Range('a', 'z')) >> 32 | (bytes & Range('A', 'Z')) << 32;
  }

  std::optional<Bytes> Single() {
    const bool escaped = cursor_.Take("\\");
    if (cursor_.AtEnd()) return cursor_.Fail("another character");
    const uint8_t byte = Next();
    if (!escaped || !WordBytes()[byte]) return Folded(Range(byte, byte));
    const std::pair<uint8_t, Bytes> classes[] = {
        {'d', Range('0', '9')}, {'w', WordBytes()}, {'s', Range('\t', '\r') | Range(' ', ' ')}};
    for (const auto& [letter, bytes] : classes) {
      if ((byte | 0x20) == letter) return byte == letter ? bytes : ~bytes;
    }
    const size_t control = std::string_view("tn..r").find(static_cast<char>(byte));
    if (control != std::string_view::npos) return Bytes().set('\t' + control);
    --cursor_.position;
    return cursor_.Fail(R"(one of \d \w \s \b \t \n \r: there are no backreferences)");
  }

  std::optional<Bytes> Class() {
    const bool negated = cursor_.Take("^");
    Bytes bytes;
    do {
      if (cursor_.AtEnd()) return cursor_.Fail("']'");
      const std::string_view rest = cursor_.Rest();
      if (rest.size() > 2 && rest[0] != '\\' && rest[1] == '-' && rest[2] != ']') {
        const auto low = static_cast<uint8_t>(rest[0]);
        const auto high = static_cast<uint8_t>(rest[2]);
        if (low > high || high == '\\') return cursor_.Fail("a range such as a-z");
        bytes |= Folded(Range(low, high));
        cursor_.position += 3;
      } else if (const std::optional<Bytes> single = Single()) {
        bytes |= *single;
      } else {
        return std::nullopt;
      }
    } while (!cursor_.Take("]"));
    return negated ? ~bytes : bytes;
  }

  TextCursor& cursor_;
  bool any_case_;
};

// The matches under way at one position, earliest start first; at most one at each instruction.
class Threads {
 public:
  struct Thread {
    uint32_t start;
    uint16_t at;
  };

  std::span<const Thread> waiting() const { return {waiting_.data(), count_}; }
  void Clear() {
    count_ = 0;
    seen_.reset();
  }

  // Follows branches from `thread`; `holds(kind)` judges anchors. Returns whether it matched.
  template <typename Holds>
  bool Add(const Program& program, Thread thread, Holds holds) {
    std::array<uint16_t, kMaxInstructions + 1> pending;
    size_t count = 0;
    const auto reach = [&](int at) {
      if (!seen_[at]) pending[count++] = static_cast<uint16_t>(at);
      seen_[at] = true;
    };
    bool matched = false;
    for (reach(thread.at); count > 0;) {
      const uint16_t at = pending[--count];
      if (at == program.size()) {
        matched = true;
        continue;
      }
      const Op kind = program[at].kind;
      if (kind == Op::kByte) waiting_[count_++] = {thread.start, at};
      if (kind == Op::kFork || kind == Op::kJump) reach(at + program[at].offset);
      if (kind == Op::kFork || (kind > Op::kJump && holds(kind))) reach(at + 1);
    }
    return matched;
  }

 private:
  std::array<Thread, kMaxInstructions> waiting_;
  size_t count_ = 0;
  std::bitset<kMaxInstructions + 1> seen_;
};

bool IsWordAt(std::string_view text, size_t at) {
  return at < text.size() &&
         (ascii::IsLetter(text[at]) || ascii::IsDigit(text[at]) || text[at] == '_');
}

}  // namespace

std::optional<TextPattern> TextPattern::Parse(std::string_view text, std::string* error) {
  TextCursor cursor{text};
  std::optional<Program> program = Compiler(cursor).Alternatives(0);
  if (program && !cursor.AtEnd()) program = cursor.Fail("'(' before this ')'");
  if (!program) {
    *error = cursor.ErrorText();
    return std::nullopt;
  }
  TextPattern pattern;
  Threads first;
  first.Add(*program, {}, [](Op /*anchor*/) { return true; });
  for (const Threads::Thread& thread : first.waiting()) {
    pattern.first_bytes_ |= (*program)[thread.at].bytes;
  }
  pattern.program_ = std::move(*program);
  return pattern;
}

void TextPattern::FindAll(std::string_view text, bool whole, void (*found)(void*, size_t, size_t),
                          void* context) const {
  Threads lists[2];
  Threads* now = &lists[0];
  Threads* next = &lists[1];
  size_t at = 0;
  const auto holds = [&](Op anchor) {
    if (anchor == Op::kBoundary) return IsWordAt(text, at - 1) != IsWordAt(text, at);
    if (anchor == Op::kStart) return at == 0 || text[at - 1] == '\n';
    return at == text.size() || text[at] == '\n' || text[at] == '\r';
  };
  while (at < text.size()) {
    const auto byte = static_cast<uint8_t>(text[at]);
    if (first_bytes_[byte]) now->Add(program_, {static_cast<uint32_t>(at), 0}, holds);
    ++at;
    next->Clear();
    for (const auto [start, instruction] : now->waiting()) {
      if (program_[instruction].bytes[byte] &&
          next->Add(program_, {start, static_cast<uint16_t>(instruction + 1)}, holds)) {
        found(context, start, at);
      }
    }
    std::swap(now, next);
  }
  if (!whole && !now->waiting().empty()) found(context, now->waiting().front().start, at);
}

}  // namespace frametap
