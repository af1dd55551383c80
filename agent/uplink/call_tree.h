#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "agent/uplink/function_table.h"
#include "proto/model/histogram.h"

namespace frametap::uplink {

// The sums of one window, by call path and by function. Paths stay from window to window.
//
// Past kExactDepth, a call to a function that is already on the path adds no depth. That bounds the
// tree under any recursion, and leaves each function's calls, self time and total time exact.
class CallTree {
 public:
  static constexpr uint32_t kRoot = 0;
  static constexpr uint32_t kExactDepth = 256;

  // A node, and its function's row.
  struct Place {
    uint32_t node;
    uint32_t row;
  };
  struct Sums {
    uint64_t calls;
    uint64_t self_ticks;
  };
  struct Node {
    uint32_t parent;
    uint32_t row;
    uint32_t depth;
    // No function of the same name is on the path to it.
    bool outermost;
  };
  struct Row {
    FunctionIndex function;
    // Something has been added to it directly, rather than to one of its nodes.
    bool touched;
    uint64_t errors;
    uint64_t awaited_ticks;
  };

  // What the folder's inner loop needs, as values that it can keep in registers.
  // Valid until a node or row is added.
  class View {
   public:
    // Null if that node has yet to be added.
    const Place* Find(uint32_t parent, FunctionIndex function) const {
      const uint64_t key = Key(parent, function);
      const Slot& slot = slots_[SlotIndex(key)];
      return slot.key == key ? &slot.place : nullptr;
    }
    Sums& sums(uint32_t node) const { return sums_[node]; }
    void AddDuration(uint32_t row, uint64_t ns) const {
      ++durations_[size_t{row} * kBucketCount + BucketOf(ns)];
    }

   private:
    friend class CallTree;
    struct Slot {
      uint64_t key;
      Place place;
    };

    static uint64_t Key(uint32_t parent, FunctionIndex function) {
      return uint64_t{function + 1} << 32 | parent;
    }
    // The key's slot, or the empty one that it would take.
    size_t SlotIndex(uint64_t key) const {
      size_t index = (key * 0x9e3779b97f4a7c15 >> 40) & mask_;
      while (slots_[index].key != key && slots_[index].key != 0) [[unlikely]] {
        index = (index + 1) & mask_;
      }
      return index;
    }

    Slot* slots_;
    size_t mask_;
    Sums* sums_;
    uint32_t* durations_;
  };

  explicit CallTree(const FunctionTable& functions);

  View view();
  // These add what is missing.
  Place Child(uint32_t parent, FunctionIndex function);
  uint32_t TouchRow(FunctionIndex function);

  Row& row(uint32_t row) { return rows_[row]; }
  void AddCutDuration(FunctionIndex function, uint64_t ns);

  // Grows with the memory used.
  size_t size() const { return slots_used_; }

  const FunctionTable& functions() const { return *functions_; }
  // Parents come before their children.
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Sums>& sums() const { return sums_; }
  const std::vector<Row>& rows() const { return rows_; }
  const uint32_t* durations(uint32_t row) const { return &durations_[size_t{row} * kBucketCount]; }
  // By bucket, or null.
  const std::vector<uint32_t>* cut_durations(uint32_t row) const;

  // Zeroes the sums for the next window. Returns how many nodes had any.
  size_t Clear();

 private:
  uint32_t RowOf(FunctionIndex function);
  Place AddNode(uint32_t parent, FunctionIndex function);
  void Insert(uint32_t parent, FunctionIndex function, Place place);

  const FunctionTable* functions_;
  std::vector<View::Slot> slots_;
  size_t slots_used_ = 0;
  std::vector<Node> nodes_;
  std::vector<Sums> sums_;
  std::vector<Row> rows_;
  std::vector<uint32_t> durations_;
  absl::flat_hash_map<FunctionIndex, uint32_t> rows_by_function_;
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> cut_durations_;
};

}  // namespace frametap::uplink
