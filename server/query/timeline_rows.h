#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

namespace frametap {

// SpanRow in timeline.proto defines the fields.
struct TimelineSpan {
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  uint32_t function = 0;
  uint32_t marks = 0;
  uint32_t count = 1;
  uint64_t longest_ns = end_ns - start_ns;
};

// Rows of spans, which stay within a total by growing coarser: neighbours in a row become one run
// if each is shorter than the resolution, and so is the gap between them. No span is dropped, so a
// row that is busy never looks idle. Not thread-safe.
class TimelineRows {
 public:
  using Row = std::vector<TimelineSpan>;

  // Since runs stay within their rows, there may be more spans if there are more rows.
  explicit TimelineRows(size_t max_spans) : max_spans_(max_spans) {}

  // It lives as long as this does.
  Row& NewRow() { return rows_.emplace_back(); }
  // `span` starts no earlier than the last one in `row` ends.
  void Add(Row& row, const TimelineSpan& span);

  // Zero while nothing has been merged.
  uint64_t resolution_ns() const { return resolution_ns_; }

 private:
  bool Absorb(TimelineSpan& run, const TimelineSpan& next) const;
  void Coarsen();

  const size_t max_spans_;
  std::deque<Row> rows_;
  size_t spans_ = 0;
  uint64_t resolution_ns_ = 0;
};

}  // namespace frametap
