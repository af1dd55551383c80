#include "agent/capture/secrets.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "proto/model/ascii.h"

namespace frametap::capture {
namespace {

// Shorter secrets are recognised only as a whole value: they would be found inside everything.
constexpr size_t kMinPieceSize = 3;
constexpr uint32_t kTinySizes = (1U << kMinPieceSize) - 1;
constexpr size_t kMaxPieces = 8;

uint64_t Load(std::string_view text) {
  uint64_t bytes = 0;
  if (text.size() >= sizeof bytes) {
    std::memcpy(&bytes, text.data(), sizeof bytes);
    return bytes;
  }
  for (size_t i = text.size(); i-- > 0;) bytes = bytes << 8 | static_cast<uint8_t>(text[i]);
  return bytes;
}

uint32_t Tag(uint64_t key, size_t what) {
  const __uint128_t product =
      __uint128_t{key ^ 0x2d358dccaa6c78a5} * (0x9e3779b97f4a7c15 + what * 0x4b33a62ed433d4a2);
  return static_cast<uint32_t>((product ^ product >> 64) >> 16) | 1U << 31;
}

// The multiplier's low byte is zero, so the fourth byte has no say.
uint32_t FilterBit(uint32_t first_bytes) { return first_bytes * 0x3779b100 >> 20; }

bool IsAlphanumeric(char c) { return ascii::IsLetter(c) || ascii::IsDigit(c); }
bool IsInToken(char c) { return IsAlphanumeric(c) || c == '-' || c == '_' || c == '+'; }

}  // namespace

size_t Secrets::SlotOf(uint32_t tag) const {
  size_t slot = tag % kSlots;
  while (tags_[slot] != 0 && tags_[slot] != tag) slot = (slot + 1) % kSlots;
  return slot;
}

bool Secrets::Has(uint64_t key, size_t what) const { return tags_[SlotOf(Tag(key, what))] != 0; }

bool Secrets::Add(uint64_t key, size_t what, size_t reach) {
  if (size_ == 0) {
    filter_.fill(0);
    tags_.fill(0);
  }
  const uint32_t tag = Tag(key, what);
  const size_t slot = SlotOf(tag);
  const auto kept_reach = static_cast<uint16_t>(std::min<size_t>(reach, UINT16_MAX));
  if (tags_[slot] != 0) {
    reaches_[slot] = std::max(reaches_[slot], kept_reach);
    return false;
  }
  if (size_ == kSlots * 7 / 8) {
    full_ = true;
    return false;
  }
  tags_[slot] = tag;
  reaches_[slot] = kept_reach;
  ++size_;
  return true;
}

void Secrets::AddPiece(std::string_view from, size_t reach) {
  const size_t size = std::min(from.size(), kPieceSize);
  const uint64_t key = Load(from);
  Add(key, size, reach);
  piece_sizes_ |= 1U << size;
  const uint32_t bit = FilterBit(static_cast<uint32_t>(key));
  filter_[bit / 64] |= uint64_t{1} << bit % 64;
}

void Secrets::AddText(std::string_view secret) {
  if (secret.empty()) return;
  // The first piece alone finds a whole copy, so the others give way when room gets short.
  const bool frugal = size_ > kSlots / 4 || secret.size() <= kPieceSize;
  if (frugal) return AddPiece(secret, secret.size());
  const size_t stride = std::max(kPieceSize, secret.size() / kMaxPieces);
  const size_t last = secret.size() - kPieceSize;
  for (size_t at = 0; at < last; at += stride) {
    AddPiece(secret.substr(at), std::min(stride, secret.size() - at));
  }
  AddPiece(secret.substr(last), kPieceSize);
  // The token of `Bearer token`, and the values of `a=b; c=d`, go their own ways.
  for (size_t at = 0, pieces = 0; at < std::min<size_t>(last, 256) && pieces < kMaxPieces; ++at) {
    if (secret[at] != ' ' && secret[at] != '=') continue;
    if (secret.substr(at + 1, kPieceSize).find_first_of(" =;") != std::string_view::npos) continue;
    AddPiece(secret.substr(at + 1), kPieceSize);
    ++pieces;
  }
}

void Secrets::AddNumber(int64_t secret) {
  if (secret > -100 && secret < 100) return;  // These are everywhere, and tell nothing.
  values_ += Add(secret, kNumber, 0) ? 1 : 0;
  has_numbers_ = true;
  char digits[24];
  AddText({digits, std::to_chars(digits, std::end(digits), secret).ptr});
}

void Secrets::AddObject(const void* address, const void* type) {
  values_ += Add(ObjectKey(address, type), kObject, 0) ? 1 : 0;
  has_objects_ = true;
}

// Calls `bool found(position, piece size, reach)` for each piece in the text.
template <typename Found>
void Secrets::Search(std::string_view text, Found found) const {
  const uint32_t sizes = piece_sizes_ & ~kTinySizes;
  if (sizes == 0 || text.size() < kMinPieceSize) return;
  const auto passes = [this](uint32_t first_bytes) {
    const uint32_t bit = FilterBit(first_bytes);
    return (filter_[bit / 64] >> bit % 64 & 1) != 0;
  };
  const auto examine = [&](size_t at) {
    const std::string_view rest = text.substr(at);
    for (uint32_t left = sizes; left != 0; left &= left - 1) {
      const auto size = static_cast<size_t>(std::countr_zero(left));
      if (size > rest.size()) break;
      const size_t slot = SlotOf(Tag(Load(rest) & UINT64_MAX >> (64 - 8 * size), size));
      if (tags_[slot] != 0 && !found(at, size, reaches_[slot])) return false;
    }
    return true;
  };
  const size_t last = text.size() - kMinPieceSize;
#pragma GCC unroll 4
  for (size_t at = 0; at < last; ++at) {
    uint32_t first_bytes = 0;
    std::memcpy(&first_bytes, text.data() + at, sizeof first_bytes);
    if (passes(first_bytes)) [[unlikely]] {
      if (!examine(at)) return;
    }
  }
  if (passes(static_cast<uint32_t>(Load(text.substr(last))))) examine(last);
}

void Secrets::FindCopies(std::string_view text, Masks& masks) const {
  const bool tiny = text.size() < kMinPieceSize && (piece_sizes_ >> text.size() & 1) != 0;
  if (full_ || (tiny && Has(Load(text), text.size()))) {
    return masks.Add(0, text.size(), Redaction::kCopy);
  }
  Search(text, [&](size_t begin, size_t size, size_t reach) {
    size_t end = std::min(begin + reach, text.size());
    if (size == kMinPieceSize && ((begin > 0 && IsAlphanumeric(text[begin - 1])) ||
                                  (end < text.size() && IsAlphanumeric(text[end])))) {
      return true;
    }
    if (size == kPieceSize && !masks.Cover(begin, end)) {
      // A partial copy starts and ends between pieces.
      constexpr size_t kMaxGrowth = 64;
      for (size_t n = 0; n < kMaxGrowth && begin > 0 && IsInToken(text[begin - 1]); ++n) --begin;
      for (size_t n = 0; n < kMaxGrowth && end < text.size() && IsInToken(text[end]); ++n) ++end;
    }
    masks.Add(begin, end, Redaction::kCopy);
    return true;
  });
}

bool Secrets::MayBeIn(std::string_view bytes) const {
  bool found = full_ || (piece_sizes_ & kTinySizes) != 0;
  if (found) return true;
  Search(bytes, [&found](size_t /*at*/, size_t /*size*/, size_t /*reach*/) {
    found = true;
    return false;
  });
  return found;
}

}  // namespace frametap::capture
