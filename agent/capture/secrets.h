#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "agent/capture/masks.h"

namespace frametap::capture {

// What was redacted so far in one call, so that it stays hidden under another name or inside
// another text. It holds short hashes, never a reference or the secret itself. It is cheap to
// construct, about 3.5 KB, and for one thread at a time. Once it is full, it takes every text for a
// secret.
class Secrets {
 public:
  // User-provided, so that the tables stay untouched until the first secret.
  Secrets() {}  // NOLINT(modernize-use-equals-default)

  // A text is remembered by a few pieces of this size, so that a part of it is recognised too.
  static constexpr size_t kPieceSize = 8;

  void AddText(std::string_view secret);
  void AddNumber(int64_t secret);
  void AddObject(const void* address, const void* type);

  void FindCopies(std::string_view text, Masks& masks) const;
  bool HasNumber(int64_t number) const { return has_numbers_ && Has(number, kNumber); }
  bool HasObject(const void* address, const void* type) const {
    return has_objects_ && Has(ObjectKey(address, type), kObject);
  }

  // Whether FindCopies() could find something in a text that lies anywhere inside `bytes`.
  bool MayBeIn(std::string_view bytes) const;

  // These only grow. The second counts the numbers and objects, which MayBeIn() cannot look for.
  size_t size() const { return size_ + (full_ ? 1 : 0); }
  size_t values() const { return values_; }

  void Fill() { full_ = true; }

 private:
  static constexpr size_t kSlots = 512;
  static constexpr size_t kFilterBits = 4096;
  // What an entry is of: 1 to kPieceSize for that many bytes of text, or one of these.
  static constexpr size_t kNumber = kPieceSize + 1;
  static constexpr size_t kObject = kPieceSize + 2;

  static uint64_t ObjectKey(const void* address, const void* type) {
    return reinterpret_cast<uintptr_t>(address) ^ reinterpret_cast<uintptr_t>(type) << 20;
  }

  // The slot that holds the entry, or the empty one where it belongs.
  size_t SlotOf(uint32_t tag) const;
  bool Has(uint64_t key, size_t what) const;
  // Returns whether the entry is new.
  bool Add(uint64_t key, size_t what, size_t reach);
  void AddPiece(std::string_view from, size_t reach);
  template <typename Found>
  void Search(std::string_view text, Found found) const;

  size_t size_ = 0;
  size_t values_ = 0;
  uint32_t piece_sizes_ = 0;  // A bit for each size in use.
  bool has_numbers_ = false;
  bool has_objects_ = false;
  bool full_ = false;
  std::array<uint64_t, kFilterBits / 64> filter_;  // Of the pieces' first three bytes.
  std::array<uint32_t, kSlots> tags_;
  std::array<uint16_t, kSlots> reaches_;  // How far the secret went on from that piece.
};

}  // namespace frametap::capture
