// Which stored sums, and which windows, together hold each window of a range once.
//
// There are no transactions, so a sum cannot be deleted when a late window comes. Instead `slots`
// counts the windows that have come for each slot, as its version zero, after they are stored. A
// sum has a version of its own, and a row there with the count that was read before it was made. It
// is used only while the two are equal. A resend raises the count too, which costs another summing.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/clickhouse/sums.h"

namespace frametap::clickhouse {

// The low bits of a version say which rows of `sums` it has.
inline constexpr uint64_t kHasEachSeries = 1;
inline constexpr uint64_t kHasAllSeries = 2;

// Over the rows of one slot.
inline constexpr const char* kWindowsArrived = "sumIf(windows, version = 0)";
inline constexpr const char* kWindowsSummed = "maxIf(windows, version != 0)";

class Cover {
 public:
  // Takes slots up to `top_tier`. With `each_series`, only those that keep the series apart.
  static absl::StatusOr<Cover> Of(Cluster& cluster, const Filter& range, int top_tier,
                                  bool each_series);

  // `of_series` is a condition on the service and the series.
  absl::Status AddTo(Summation& summation, const std::string& of_series, Interrupt interrupt) const;
  // Those that have data. It takes a cover with `each_series`.
  absl::StatusOr<std::vector<uint64_t>> Series(const std::string& of_series) const;

 private:
  struct Hole {
    int64_t from = 0;
    int64_t to = 0;
    uint64_t windows = 0;  // Roughly.
  };
  struct Sum {
    int tier = 0;
    int64_t start_ns = 0;
    uint64_t version = 0;
  };

  Cover(Cluster& cluster, bool each_series) : cluster_(&cluster), each_series_(each_series) {}

  static std::string Within(std::span<const Hole> holes);
  absl::Status Descend(std::string_view service, int tier);
  std::string SumsCondition() const;
  absl::Status AddWindows(const std::string& condition, Interrupt interrupt,
                          Summation& summation) const;

  Cluster* cluster_;
  bool each_series_;
  std::vector<Sum> sums_;
  std::vector<Hole> holes_;
};

}  // namespace frametap::clickhouse
