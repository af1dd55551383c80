#include "agent/capture/secret_text.h"

#include <array>
#include <bit>
#include <cstring>

#include "agent/capture/text_scan.h"

namespace frametap::capture {
namespace {

size_t ScanSeparator(TextScan& scan, size_t at) {
  return scan.Has(at, "://") ? ScanUrl(scan, at + 3) : ScanAssignment(scan, at, at + 1);
}

size_t ScanEscapedSeparator(TextScan& scan, size_t at) { return ScanAssignment(scan, at, at + 3); }

size_t ScanQuoteAndComma(TextScan& scan, size_t at) { return ScanPair(scan, at + 1); }

// A few bytes that a secret cannot do without, and what to do where they start.
struct Clue {
  std::string_view bytes;  // For each position, the bytes allowed there; `|` between positions.
  size_t (*scan)(TextScan&, size_t);
};

#define FRAMETAP_DIGIT "0123456789|"
#define FRAMETAP_IN_CARD "0123456789 -+|"
constexpr Clue kClues[] = {
    {":=", ScanSeparator},
    {"%|3|aAdD", ScanEscapedSeparator},
    {"'\"|,", ScanQuoteAndComma},
    {">", ScanElement},
    {"-|-", ScanDashes},
    {"aA|rR|eE|rR", ScanBearer},
    {"aA|sS|iI|cC| ", ScanBasic},
    {"e|y|J", ScanJwt},
    {"s|k|-_", ScanVendorKey},
    {"k|_|lt", ScanVendorKey},
    {"g|h|pousr|_", ScanVendorKey},
    {"p|a|t|_-", ScanVendorKey},
    {"x|o|x", ScanVendorKey},
    {"A|KSI|Iz|Aa", ScanVendorKey},
    {FRAMETAP_DIGIT FRAMETAP_DIGIT FRAMETAP_DIGIT FRAMETAP_DIGIT FRAMETAP_IN_CARD FRAMETAP_DIGIT
         FRAMETAP_DIGIT FRAMETAP_DIGIT FRAMETAP_IN_CARD FRAMETAP_IN_CARD
             FRAMETAP_DIGIT FRAMETAP_IN_CARD "0123456789",
     ScanCard},
};
#undef FRAMETAP_DIGIT
#undef FRAMETAP_IN_CARD

using Block = uint8_t __attribute__((vector_size(16)));
constexpr size_t kBlockReach = sizeof(Block) + 4;

// A rough form of kClues that tests 16 positions at once, so that prose is passed over quickly. It
// must hold wherever a clue starts that can lead to a secret.
[[gnu::always_inline]] inline bool MayStartClue(const char* text) {
  const auto load = [text](size_t offset) {
    Block bytes;
    std::memcpy(&bytes, text + offset, sizeof bytes);
    return bytes;
  };
  const Block a = load(0);
  const Block b = load(1);
  const Block c = load(2);
  const Block d = load(3);
  const auto joins = [](Block bytes) { return (bytes == '-') | (bytes == '_'); };
  const auto marks = (a == ':') | (a - '=' < 2) | (a == '%') | ((b == ',') & (a - '"' < 6));
  // The `a` of "bearer" or "basic": these bits are all that `r`, `s` and `c` differ in.
  const auto scheme = ((a | 0x20) == 'a') & ((b | 0x21) == 's') & ((d | 0x31) == 's');
  const auto prefix = joins(b) | joins(c) | joins(d) | (load(4) == '-') | (c == 'J') |
                      ((a == 'A') & ((d | 0x20) == 'a'));
  const auto digits = (a - '0' < 10) & (d - '0' < 10);
  const auto halves = std::bit_cast<std::array<uint64_t, 2>>(marks | scheme | prefix | digits);
  return (halves[0] | halves[1]) != 0;
}

// All the clues as one shift-and automaton: a bit for each position of each, set while it matches.
struct ClueMatcher {
  constexpr ClueMatcher() {
    int bit = 0;
    for (size_t clue = 0; clue < std::size(kClues); ++clue) {
      const int first = bit;
      starts |= uint64_t{1} << bit;
      for (const char byte : kClues[clue].bytes) {
        if (byte == '|') {
          ++bit;
        } else {
          allowed[static_cast<uint8_t>(byte)] |= uint64_t{1} << bit;
        }
      }
      ends |= uint64_t{1} << bit;
      clue_at[bit] = static_cast<uint8_t>(clue);
      size_at[bit] = static_cast<uint8_t>(bit - first + 1);
      ++bit;
    }
  }

  uint64_t Next(uint64_t state, char byte) const {
    return (state << 1 | starts) & allowed[static_cast<uint8_t>(byte)];
  }

  std::array<uint64_t, 256> allowed{};
  uint64_t starts = 0;
  uint64_t ends = 0;
  std::array<uint8_t, 64> clue_at{};
  std::array<uint8_t, 64> size_at{};
};

constexpr ClueMatcher kMatcher;

// Scans a block's worth of text, and on until no clue is half read. Returns where it stopped.
size_t FollowClues(TextScan& scan, size_t at, size_t end) {
  const char* const text = scan.text.data();
  const size_t block_end = at + sizeof(Block);
  for (uint64_t state = 0; at < end && (at < block_end || state != 0);) {
    state = kMatcher.Next(state, text[at++]);
    if ((state & kMatcher.ends) == 0) [[likely]] {
      continue;
    }
    const int bit = std::countr_zero(state & kMatcher.ends);
    const size_t done = kClues[kMatcher.clue_at[bit]].scan(scan, at - kMatcher.size_at[bit]);
    if (done >= at) return done;
  }
  return at;
}

}  // namespace

bool MayHoldSecret(std::string_view text) {
  size_t at = 0;
  if (text.size() >= kBlockReach) {
    const size_t last = text.size() - kBlockReach;
    while (at < last && !MayStartClue(text.data() + at)) at += sizeof(Block);
    if (at >= last) at = MayStartClue(text.data() + last) ? last : last + sizeof(Block);
  }
  uint64_t state = 0;
  for (; at < text.size(); ++at) {
    state = kMatcher.Next(state, text[at]);
    if ((state & kMatcher.ends) != 0) return true;
  }
  return false;
}

void FindSecrets(std::string_view text, size_t shown, const SecretNames& names, Masks& masks) {
  constexpr size_t kLongestClue = 16;
  const size_t end = std::min(text.size(), shown + kLongestClue);
  TextScan scan{text, names, masks};
  for (size_t at = 0; at < end;) {
    if (text.size() >= kBlockReach) {
      // The last block overlaps the one before.
      const size_t block = std::min(at, text.size() - kBlockReach);
      if (block + sizeof(Block) > at && !MayStartClue(text.data() + block)) {
        at = block + sizeof(Block);
        continue;
      }
    }
    at = FollowClues(scan, at, end);
  }
}

}  // namespace frametap::capture
