#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace frametap::capture {

// Remembers one byte for each recently seen key, without locks. Safe between threads.
template <size_t kSlots>
class VerdictCache {
 public:
  // A verdict that holds for this one time only.
  static constexpr uint8_t kUnsure = UINT8_MAX;

  // The key's low bits choose the slot; all but the lowest eight tell keys apart.
  template <typename Judge>
  uint8_t Get(uint64_t key, Judge judge) const {
    std::atomic<uint64_t>& slot = slots_[key % kSlots];
    const uint64_t entry = slot.load(std::memory_order_relaxed);
    if ((entry ^ key) <= UINT8_MAX && entry != 0) [[likely]] {
      return static_cast<uint8_t>(entry);
    }
    const uint8_t verdict = judge();
    if (verdict == kUnsure) return verdict;
    slot.store((key & ~uint64_t{UINT8_MAX}) | verdict, std::memory_order_relaxed);
    return verdict;
  }

 private:
  mutable std::array<std::atomic<uint64_t>, kSlots> slots_{};
};

}  // namespace frametap::capture
