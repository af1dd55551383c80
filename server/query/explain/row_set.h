#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace frametap::explain {

// Some of the rows of a PathIndex. Sets that meet in an operator are of the same index.
class RowSet {
 public:
  RowSet() = default;
  explicit RowSet(size_t rows) : words_((rows + 63) / 64) {}

  void Add(size_t row) { words_[row / 64] |= uint64_t{1} << row % 64; }
  bool Has(size_t row) const { return (words_[row / 64] >> row % 64 & 1) != 0; }

  uint32_t Count() const {
    uint32_t count = 0;
    for (const uint64_t word : words_) count += std::popcount(word);
    return count;
  }

  RowSet operator|(const RowSet& other) const { return Join(other, std::bit_or()); }
  RowSet operator&(const RowSet& other) const { return Join(other, std::bit_and()); }
  RowSet operator-(const RowSet& other) const {
    return Join(other, [](uint64_t a, uint64_t b) { return a & ~b; });
  }

 private:
  RowSet Join(const RowSet& other, auto join) const {
    RowSet result = *this;
    for (size_t at = 0; at < words_.size(); ++at) {
      result.words_[at] = join(words_[at], other.words_[at]);
    }
    return result;
  }

  std::vector<uint64_t> words_;
};

}  // namespace frametap::explain
