#include "server/query/statistics.h"

#include <algorithm>
#include <cmath>

#include "server/store/profile_merger.h"

namespace frametap {
namespace {

// Scaling rests on a model of how much recording slows the process. Its error is the same in every
// window, so no amount of data shrinks it. docs/performance.md has the measurement.
constexpr double kModelError = 0.06;

std::vector<HistogramRow> SplitRows(const v1::Histograms& histograms) {
  std::vector<HistogramRow> rows;
  size_t entry = 0;
  for (const uint32_t size : histograms.sizes()) {
    rows.push_back(
        {{histograms.buckets().data() + entry, size}, {histograms.counts().data() + entry, size}});
    entry += size;
  }
  return rows;
}

// The 97.5% point of Student's t, by its series in the normal one's.
double Reach(uint64_t windows) {
  constexpr double kZ = 1.96;
  // Neighbouring differences share a window, which costs a third of the degrees of freedom.
  const double freedom = std::max(static_cast<double>(windows) * 2 / 3, 1.0);
  return kZ + (std::pow(kZ, 3) + kZ) / (4 * freedom) +
         (5 * std::pow(kZ, 5) + 16 * std::pow(kZ, 3) + 3 * kZ) / (96 * freedom * freedom);
}

}  // namespace

Statistics::Statistics(const v1::FunctionTable& table)
    : table_(table), ended_(SplitRows(table.durations())), cut_(SplitRows(table.cut_durations())) {}

v1::FunctionStatistics Statistics::Of(int row) const {
  v1::FunctionStatistics out;
  out.set_calls(table_.calls(row));
  out.set_recorded_calls(table_.recorded_calls(row));
  out.set_errors(table_.errors(row));
  out.set_total_ns(table_.total_ns(row));
  out.set_self_ns(table_.self_ns(row));
  out.set_awaited_ns(table_.awaited_ns(row));
  if (auto p50 = EstimatePercentile(ended_[row], cut_[row], 0.5)) *out.mutable_p50() = *p50;
  if (auto p99 = EstimatePercentile(ended_[row], cut_[row], 0.99)) *out.mutable_p99() = *p99;
  if (table_.estimated_windows() == 0) return out;

  const double unseen_share = out.calls() == 0
                                  ? 1
                                  : 1 - std::min(1.0, static_cast<double>(out.recorded_calls()) /
                                                          static_cast<double>(out.calls()));
  const auto around = [&](uint64_t figure, float variance, uint64_t least) {
    const auto estimate = static_cast<double>(figure);
    const double reach = std::hypot(Reach(table_.estimated_windows()) * std::sqrt(variance),
                                    kModelError * unseen_share * estimate);
    v1::Interval interval;
    interval.set_low(std::max(Rounded(estimate - reach), std::min(least, figure)));
    interval.set_high(Rounded(estimate + reach));
    return interval;
  };
  *out.mutable_calls_interval() =
      around(out.calls(), table_.calls_variance(row), out.recorded_calls());
  *out.mutable_total_interval() = around(out.total_ns(), table_.total_variance(row), 0);
  *out.mutable_self_interval() = around(out.self_ns(), table_.self_variance(row), 0);
  return out;
}

std::optional<int> Statistics::RowOf(uint64_t id) const {
  const auto found = std::lower_bound(table_.ids().begin(), table_.ids().end(), id);
  if (found == table_.ids().end() || *found != id) return std::nullopt;
  return found - table_.ids().begin();
}

}  // namespace frametap
