#include "server/store/clickhouse/cover.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "server/store/ages.h"
#include "server/store/clickhouse/sql.h"
#include "server/store/records.h"

namespace frametap::clickhouse {
namespace {

// A server holds a whole answer before it sends any.
constexpr uint64_t kWindowsPerQuery = 4096;

}  // namespace

absl::StatusOr<Cover> Cover::Of(Cluster& cluster, const Filter& range, int top_tier,
                                bool each_series) {
  Cover cover(cluster, each_series);
  if (range.since_unix_ns >= range.until_unix_ns) return cover;
  cover.holes_ = {{range.since_unix_ns, range.until_unix_ns}};
  for (int tier = top_tier; tier > 0; --tier) FRAMETAP_TRY(cover.Descend(range.service, tier));
  return cover;
}

std::string Cover::Within(std::span<const Hole> holes) {
  const auto format = [](std::string* sql, const Hole& hole) {
    absl::StrAppendFormat(sql, "time_ns >= %d AND time_ns < %d", hole.from, hole.to);
  };
  return "(" + absl::StrJoin(holes, " OR ", format) + ")";
}

// Takes the slots of this tier that fit into the holes, and leaves what has windows and no sum.
absl::Status Cover::Descend(std::string_view service, int tier) {
  const int64_t width = kSlotNs[tier];
  std::vector<Hole> whole;
  for (const Hole& hole : std::exchange(holes_, {})) {
    const int64_t first = (hole.from + width - 1) / width * width;
    const int64_t last = hole.to / width * width;
    if (first >= last) {
      holes_.push_back(hole);
      continue;
    }
    whole.push_back({first, last});
    if (hole.from < first) holes_.push_back({hole.from, first});
    if (last < hole.to) holes_.push_back({last, hole.to});
  }
  if (whole.empty()) return absl::OkStatus();

  auto around = whole.begin();
  bool is_open = false;  // Whether the last hole may grow over empty slots.
  const auto take = [&](int64_t start, uint64_t arrived, uint64_t summed, uint64_t version) {
    for (; around + 1 != whole.end() && around->to <= start; ++around) is_open = false;
    if (summed >= arrived && (!each_series_ || (version & kHasEachSeries) != 0)) {
      sums_.push_back({tier, start, version});
      is_open = false;
      return;
    }
    if (!is_open) holes_.push_back({start});
    holes_.back().to = start + width;
    holes_.back().windows += arrived;
    is_open = tier > 1 || holes_.back().windows < kWindowsPerQuery;
  };
  FRAMETAP_TRY(cluster_->Each(
      absl::StrFormat("SELECT time_ns, %s, %s, argMaxIf(version, windows, version != 0) FROM slots"
                      " WHERE tier = %d AND service = %s AND %s GROUP BY time_ns ORDER BY time_ns",
                      kWindowsArrived, kWindowsSummed, tier, Quote(service), Within(whole)),
      take));
  std::ranges::sort(holes_, {}, &Hole::from);
  return absl::OkStatus();
}

std::string Cover::SumsCondition() const {
  // Times are named too, for the index.
  std::map<std::pair<int, bool>, std::vector<int64_t>> times;
  std::vector<uint64_t> versions;
  for (const Sum& sum : sums_) {
    times[{sum.tier, !each_series_ && (sum.version & kHasAllSeries) != 0}].push_back(sum.start_ns);
    versions.push_back(sum.version);
  }
  const auto format = [](std::string* sql, const auto& group) {
    absl::StrAppendFormat(sql, "tier = %d AND series %s %d AND time_ns IN %s", group.first.first,
                          group.first.second ? "=" : ">", kAllSeries, ListOf(group.second));
  };
  return absl::StrCat("version IN ", ListOf(versions), " AND (",
                      absl::StrJoin(times, " OR ", format), ")");
}

absl::Status Cover::AddTo(Summation& summation, const std::string& of_series,
                          Interrupt interrupt) const {
  if (!sums_.empty()) {
    FRAMETAP_TRY(AddSums(*cluster_, of_series + " AND " + SumsCondition(), interrupt, summation));
  }
  for (auto first = holes_.begin(), last = first; first != holes_.end(); first = last) {
    for (uint64_t windows = 0; last != holes_.end() && windows < kWindowsPerQuery; ++last) {
      windows += last->windows;
    }
    FRAMETAP_TRY(AddWindows(of_series + " AND " + Within({first, last}), interrupt, summation));
  }
  return absl::OkStatus();
}

absl::Status Cover::AddWindows(const std::string& condition, Interrupt interrupt,
                               Summation& summation) const {
  absl::flat_hash_set<std::tuple<uint64_t, uint64_t, uint64_t>> seen;
  v1::Profile profile;
  const auto add = [&](uint64_t agent, uint64_t sequence, uint64_t position, uint64_t series,
                       uint64_t elapsed_ns, uint64_t recorded_ns, std::string_view functions,
                       std::string_view tree) {
    if (!seen.emplace(agent, sequence, position).second) return absl::OkStatus();
    FRAMETAP_TRY(UnpackProfile(elapsed_ns, recorded_ns, functions, tree, profile));
    summation.mergers[summation.by_series ? series : kAllSeries].Add(profile);
    return interrupt();
  };
  return cluster_->Each(
      absl::StrCat("SELECT agent, sequence, position, series, elapsed_ns, recorded_ns, functions, ",
                   summation.parts == ProfileParts::kFunctionsAndTree ? "tree" : "''",
                   " FROM windows WHERE ", condition),
      add);
}

absl::StatusOr<std::vector<uint64_t>> Cover::Series(const std::string& of_series) const {
  std::set<uint64_t> found;
  const auto look = [&](const char* table, const std::string& condition) {
    return cluster_->Each(absl::StrFormat("SELECT DISTINCT series FROM %s WHERE %s AND %s", table,
                                          of_series, condition),
                          [&found](uint64_t series) { found.insert(series); });
  };
  if (!sums_.empty()) FRAMETAP_TRY(look("sums", SumsCondition()));
  if (!holes_.empty()) FRAMETAP_TRY(look("windows", Within(holes_)));
  return std::vector(found.begin(), found.end());
}

}  // namespace frametap::clickhouse
