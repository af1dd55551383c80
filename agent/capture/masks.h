#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "proto/model/value_format.h"

namespace frametap::capture {

// The parts of one text to hide, in order and apart from one another.
class Masks {
 public:
  struct Span {
    uint32_t begin;
    uint32_t end;
  };

  std::span<const Span> spans() const { return {spans_.data(), count_}; }
  bool empty() const { return count_ == 0; }
  // That of the first span added.
  Redaction reason() const { return reason_; }

  bool Cover(size_t begin, size_t end) const {
    return std::ranges::any_of(spans(),
                               [=](Span span) { return span.begin <= begin && end <= span.end; });
  }

  void Add(size_t begin, size_t end, Redaction reason) {
    if (begin >= end) return;
    if (empty()) reason_ = reason;
    Span added{static_cast<uint32_t>(begin), static_cast<uint32_t>(end)};
    size_t first = count_;
    while (first > 0 && spans_[first - 1].end >= added.begin) --first;
    size_t last = first;
    while (last < count_ && spans_[last].begin <= added.end) ++last;
    if (first == last && count_ == spans_.size()) {
      // Out of room: grow a neighbour, which hides more and never less.
      first -= first == count_ ? 1 : 0;
      last = first + 1;
    }
    Span* const spans = spans_.data();
    if (first == last) {
      std::copy_backward(spans + first, spans + count_, spans + count_ + 1);
    } else {
      added = {std::min(added.begin, spans[first].begin), std::max(added.end, spans[last - 1].end)};
      if (last > first + 1) std::copy(spans + last, spans + count_, spans + first + 1);
    }
    spans[first] = added;
    count_ = count_ + 1 - (last - first);
  }

 private:
  std::array<Span, 256> spans_;
  size_t count_ = 0;
  Redaction reason_ = Redaction::kNone;
};

}  // namespace frametap::capture
