#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "frametap/v1/profile.pb.h"

namespace frametap {

inline constexpr size_t kMaxMergedNodes = size_t{1} << 17;
inline constexpr size_t kMaxMergedFunctions = size_t{1} << 19;

// Sticks at the largest number, so a sum is the same in any order and never wraps to a small one.
inline void Accumulate(uint64_t& sum, uint64_t amount) {
  if (__builtin_add_overflow(sum, amount, &sum)) sum = std::numeric_limits<uint64_t>::max();
}

// The nearest whole number that fits.
inline uint64_t Rounded(double figure) {
  return figure > 0 ? static_cast<uint64_t>(std::min(figure + 0.5, 0x1p63)) : 0;
}

// The total time of each node of a valid tree.
std::vector<uint64_t> SubtreeTimes(const v1::CallTree& tree);

// Adds profiles up. Within its bounds the sum is exact. Past them, the call paths with the least
// time, and the functions that come last, are added to `(other)`. Not thread-safe.
class ProfileMerger {
 public:
  // `profile` is valid, except that its ids may repeat and come in any order.
  void Add(const v1::Profile& profile);

  // The sum, with at most `max_nodes` nodes, which is at least 1.
  v1::Profile Finish(size_t max_nodes = kMaxMergedNodes) &&;

 private:
  // Dense between its lowest and highest bucket, which are close for most functions.
  class Histogram {
   public:
    void Add(std::span<const uint32_t> buckets, const uint64_t* counts);
    void AppendTo(v1::Histograms& histograms) const;

   private:
    uint32_t first_bucket_ = 0;
    std::vector<uint64_t> counts_;
  };

  struct Row {
    uint64_t id = 0;
    uint64_t calls = 0;
    uint64_t recorded_calls = 0;
    uint64_t errors = 0;
    uint64_t total_ns = 0;
    uint64_t self_ns = 0;
    uint64_t awaited_ns = 0;
    double calls_variance = 0;
    double total_variance = 0;
    double self_variance = 0;
    Histogram durations;
    Histogram cut_durations;
  };

  uint32_t RowOf(uint64_t id);
  void AddFunctions(const v1::FunctionTable& table);
  void AddHistograms(const v1::Histograms& histograms, Histogram Row::* column);
  // The row in `tree_` of that child, which is added if it is new.
  uint32_t NodeOf(uint32_t parent, uint32_t row);
  // Nodes are numbered as parents are: by row plus one. Returns the node's number.
  uint32_t AddNode(uint32_t parent, uint32_t row, uint64_t calls, uint64_t self_ns);
  void Prune(size_t max_nodes);

  uint64_t elapsed_ns_ = 0;
  uint64_t recorded_ns_ = 0;
  uint64_t estimated_windows_ = 0;
  std::vector<Row> rows_;
  absl::flat_hash_map<uint64_t, uint32_t> row_by_id_;
  v1::CallTree tree_;  // Its functions are positions in `rows_`.
  absl::flat_hash_map<uint64_t, uint32_t> node_by_edge_;
  // Tried before the maps, since the profiles of one service are mostly in the same order.
  uint32_t next_row_ = 0;
  uint32_t next_node_ = 0;
  // Where the rows and nodes of the profile being added have gone.
  std::vector<uint32_t> added_rows_;
  std::vector<uint32_t> added_nodes_;
};

}  // namespace frametap
