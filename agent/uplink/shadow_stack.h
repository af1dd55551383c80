#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "agent/uplink/call_tree.h"

namespace frametap::uplink {

// The frames of one thread or greenlet, as its records tell them.
class ShadowStack {
 public:
  struct Frame {
    CallTree::Place place;
    // Zero if the start was not seen. For a generator it moves on by each time spent suspended.
    uint64_t start_ticks;
  };

  // Deeper than any C or Python stack can get in a few GB.
  static constexpr size_t kMaxDepth = 1'000'000;

  size_t depth() const { return depth_; }
  // Outermost first.
  std::span<Frame> frames() { return std::span(slots_).subspan(1, depth_); }
  // Of an empty stack, this is the tree's root.
  Frame& top() { return slots_[depth_]; }

  void Push(Frame frame) {
    if (++depth_ == slots_.size()) slots_.resize(2 * depth_);
    top() = frame;
  }
  Frame Pop() { return slots_[depth_--]; }

  // For the folder's inner loop: slot 0 is the root, and the others are free to use.
  std::span<Frame> slots() { return slots_; }
  void set_depth(size_t depth) { depth_ = depth; }

 private:
  std::vector<Frame> slots_ = std::vector<Frame>(16);
  size_t depth_ = 0;
};

}  // namespace frametap::uplink
