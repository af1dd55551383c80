#include "client/cli/statistics_text.h"

#include <cmath>

#include "absl/strings/str_cat.h"

namespace frametap::cli {
namespace {

void AddPercentile(const std::string& name, bool known, const v1::Percentile& percentile,
                   JsonObject& row) {
  row.AddJson(name + "_ns", known ? std::to_string(percentile.ns()) : "null")
      .Add(name + "_lower_bound", percentile.lower_bound());
}

void AddInterval(const std::string& name, const v1::Interval& interval, JsonObject& row) {
  row.Add(name + "_low", interval.low()).Add(name + "_high", interval.high());
}

std::string PercentileText(bool known, const v1::Percentile& percentile) {
  if (!known) return "-";
  return (percentile.lower_bound() ? ">" : "") + DurationText(percentile.ns());
}

}  // namespace

void AddStatistics(const v1::FunctionStatistics& statistics, JsonObject& row) {
  row.Add("calls", statistics.calls())
      .Add("errors", statistics.errors())
      .Add("total_ns", statistics.total_ns())
      .Add("self_ns", statistics.self_ns())
      .Add("awaited_ns", statistics.awaited_ns());
  AddPercentile("p50", statistics.has_p50(), statistics.p50(), row);
  AddPercentile("p99", statistics.has_p99(), statistics.p99(), row);
  row.Add("recorded_calls", statistics.recorded_calls());
  if (!statistics.has_calls_interval()) return;
  AddInterval("calls", statistics.calls_interval(), row);
  AddInterval("total_ns", statistics.total_interval(), row);
  AddInterval("self_ns", statistics.self_interval(), row);
}

std::string CallsText(const v1::FunctionStatistics& statistics, bool estimated) {
  std::string count = (estimated ? "~" : "") + CountText(statistics.calls());
  if (!statistics.has_calls_interval() || statistics.calls() == 0) return count;
  const auto reach = static_cast<double>(statistics.calls_interval().high() - statistics.calls());
  return absl::StrCat(count, " ±", std::ceil(100 * reach / static_cast<double>(statistics.calls())),
                      "%");
}

std::string P50Text(const v1::FunctionStatistics& statistics) {
  return PercentileText(statistics.has_p50(), statistics.p50());
}

std::string P99Text(const v1::FunctionStatistics& statistics) {
  return PercentileText(statistics.has_p99(), statistics.p99());
}

}  // namespace frametap::cli
