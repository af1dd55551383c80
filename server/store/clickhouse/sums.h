// Profiles as the arrays of the table `sums`, which the cluster can add up.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "server/store/clickhouse/cluster.h"
#include "server/store/profile_merger.h"
#include "server/store/store.h"

namespace frametap::clickhouse {

// Stands for all series together.
inline constexpr uint64_t kAllSeries = 0;

// Sums under way.
struct Summation {
  ProfileParts parts = ProfileParts::kFunctionsAndTree;
  bool by_series = false;
  std::map<uint64_t, ProfileMerger> mergers;  // By series, or under kAllSeries.
};

// Ends a row of `sums`, whose columns up to `version` are there.
void AddSumColumns(const v1::Profile& profile, RowWriter& row);

// Has the cluster add up the rows that meet `condition`.
absl::Status AddSums(Cluster& cluster, const std::string& condition, Interrupt interrupt,
                     Summation& summation);

}  // namespace frametap::clickhouse
