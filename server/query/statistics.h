#pragma once

#include <vector>

#include "frametap/v1/profile.pb.h"
#include "frametap/v1/profile_query.pb.h"
#include "server/query/percentile.h"

namespace frametap {

// Reads a merged function table by row. The table must outlive it.
class Statistics {
 public:
  explicit Statistics(const v1::FunctionTable& table);

  // Leaves `function` and `baseline` out.
  v1::FunctionStatistics Of(int row) const;
  HistogramRow DurationsOf(int row) const { return ended_[row]; }
  // Absent if the table lacks the function.
  std::optional<int> RowOf(uint64_t id) const;

 private:
  const v1::FunctionTable& table_;
  std::vector<HistogramRow> ended_;
  std::vector<HistogramRow> cut_;
};

}  // namespace frametap
