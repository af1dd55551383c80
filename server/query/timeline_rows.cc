#include "server/query/timeline_rows.h"

#include <algorithm>

namespace frametap {
namespace {

constexpr uint64_t kFinestNs = 100;
constexpr uint64_t kCoarsestNs = uint64_t{1} << 62;

}  // namespace

void TimelineRows::Add(Row& row, const TimelineSpan& span) {
  if (!row.empty() && Absorb(row.back(), span)) return;
  row.push_back(span);
  if (++spans_ > max_spans_) Coarsen();
}

bool TimelineRows::Absorb(TimelineSpan& run, const TimelineSpan& next) const {
  if (std::max({run.longest_ns, next.longest_ns, next.start_ns - run.end_ns}) >= resolution_ns_) {
    return false;
  }
  run.end_ns = next.end_ns;
  run.marks |= next.marks;
  run.count += std::min(next.count, UINT32_MAX - run.count);
  if (next.longest_ns > run.longest_ns) run.function = next.function;
  run.longest_ns = std::max(run.longest_ns, next.longest_ns);
  return true;
}

void TimelineRows::Coarsen() {
  while (spans_ > max_spans_ && resolution_ns_ < kCoarsestNs) {
    resolution_ns_ = std::max(kFinestNs, resolution_ns_ * 2);
    for (Row& row : rows_) {
      Row merged;
      for (const TimelineSpan& span : row) {
        if (merged.empty() || !Absorb(merged.back(), span)) merged.push_back(span);
      }
      spans_ -= row.size() - merged.size();
      row = std::move(merged);
    }
  }
}

}  // namespace frametap
