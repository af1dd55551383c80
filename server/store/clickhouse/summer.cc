#include "server/store/clickhouse/summer.h"

#include <algorithm>
#include <cstdlib>

#include "absl/random/random.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "proto/model/function_id.h"
#include "server/store/ages.h"
#include "server/store/clickhouse/cover.h"
#include "server/store/clickhouse/registry.h"
#include "server/store/clickhouse/sql.h"

namespace frametap::clickhouse {
namespace {

// By tier, so that the slots under one have been summed, by whichever collector.
constexpr int64_t kSettleNs = 2 * kSecondNs;
// Slots under a minute only make the latest data cheap to read, and only if they hold many windows.
constexpr int64_t kFineAgeNs = 2 * kMinuteNs;
constexpr uint64_t kLeastWindows = 32;
// A sum that is replaced stays until it expires, so late windows are gathered for a while.
constexpr int64_t kRenewalNs = 30 * kSecondNs;
constexpr int64_t kHeartbeatNs = 5 * kSecondNs;
// More than a replica may be behind.
constexpr absl::Duration kReplicaWait = absl::Seconds(4);
constexpr size_t kSeriesAtOnce = 32;

uint64_t RandomBits() { return absl::Uniform<uint64_t>(absl::BitGen()); }

// Gives tier, start, service, the windows that have come, and those that a sum holds.
std::string UnsummedSlots(const std::string& condition) {
  return absl::StrFormat(
      "SELECT tier, time_ns, service, %s AS arrived, %s AS summed FROM slots WHERE %s"
      " GROUP BY tier, time_ns, service HAVING arrived > summed",
      kWindowsArrived, kWindowsSummed, condition);
}

}  // namespace

absl::StatusOr<bool> IsSummed(Cluster& cluster, int64_t from_ns, int64_t to_ns) {
  const std::string range =
      absl::StrFormat("tier >= %d AND time_ns >= %d AND time_ns < %d", kMinuteTier, from_ns, to_ns);
  FRAMETAP_ASSIGN(const uint64_t left,
                  cluster.Number("SELECT count() FROM (" + UnsummedSlots(range) + ")"));
  return left == 0;
}

Summer::Summer(Cluster& cluster) : cluster_(cluster), id_(RandomBits()) {}

Summer::~Summer() {
  // Otherwise the others take over after three heartbeats.
  if (met_ns_ != 0) PutEntry(cluster_, Registry::kCollectors, {}, id_, std::nullopt).IgnoreError();
}

absl::Status Summer::MeetCollectors() {
  const int64_t now = absl::GetCurrentTimeNanos();
  if (std::abs(now - met_ns_) < kHeartbeatNs) return absl::OkStatus();
  FRAMETAP_TRY(PutEntry(cluster_, Registry::kCollectors, {}, id_, ""));
  FRAMETAP_ASSIGN(collectors_,
                  KeysPutSince(cluster_, Registry::kCollectors, now - 3 * kHeartbeatNs));
  met_ns_ = now;
  return absl::OkStatus();
}

// If two collectors disagree about who is there, a slot is summed twice or a little later.
bool Summer::IsMine(const Due& slot) const {
  const uint64_t hash = FunctionId(slot.service, {}, slot.tier, slot.start_ns / kSecondNs);
  return std::ranges::none_of(
      collectors_, [&](uint64_t other) { return Scramble(hash ^ other) > Scramble(hash ^ id_); });
}

absl::Status Summer::Run(int64_t since_ns, int64_t now_unix_ns, Interrupt interrupt) {
  if (std::abs(now_unix_ns - last_run_ns_) < kSecondNs) return absl::OkStatus();
  last_run_ns_ = now_unix_ns;
  const bool renews = std::abs(now_unix_ns - last_renewal_ns_) >= kRenewalNs;
  if (renews) last_renewal_ns_ = now_unix_ns;
  FRAMETAP_TRY(MeetCollectors());

  std::vector<std::string> ranges;
  for (int tier = 1; tier <= kTopTier; ++tier) {
    const int64_t latest = now_unix_ns - kSlotNs[tier] - tier * kSettleNs;
    const bool recent_only = tier < kMinuteTier || !renews;
    ranges.push_back(absl::StrFormat("tier = %d AND time_ns >= %d AND time_ns <= %d", tier,
                                     std::max(since_ns, recent_only ? latest - kFineAgeNs : 0),
                                     latest));
  }
  std::vector<Due> due;
  const auto keep = [&](uint64_t tier, int64_t start_ns, std::string_view service, uint64_t arrived,
                        uint64_t summed) {
    Due slot{static_cast<int>(tier), start_ns, std::string(service), arrived};
    const bool is_worth_it = slot.tier >= kMinuteTier || arrived >= kLeastWindows;
    if (is_worth_it && (summed == 0 || renews) && IsMine(slot)) due.push_back(std::move(slot));
  };
  FRAMETAP_TRY(cluster_.Each(UnsummedSlots(absl::StrJoin(ranges, " OR ")), keep));
  if (!due.empty() && cluster_.address().replicated) absl::SleepFor(kReplicaWait);

  std::ranges::sort(due, {}, [](const Due& slot) { return std::pair(slot.tier, slot.start_ns); });
  absl::Status first_failure;  // One damaged slot must not hold up the rest.
  for (const Due& slot : due) {
    FRAMETAP_TRY(interrupt());
    FRAMETAP_TRY(MeetCollectors());
    first_failure.Update(Sum(slot, interrupt));
  }
  return first_failure;
}

absl::Status Summer::Sum(const Due& slot, Interrupt interrupt) {
  const Filter range{slot.service, {}, slot.start_ns, slot.start_ns + kSlotNs[slot.tier]};
  const std::string of_service = OfSeries(range);
  FRAMETAP_ASSIGN(Cover cover, Cover::Of(cluster_, range, slot.tier - 1, /*each_series=*/true));
  FRAMETAP_ASSIGN(const std::vector<uint64_t> series, cover.Series(of_service));
  const bool each = slot.tier >= kMinuteTier || slot.windows >= kLeastWindows * series.size();
  const bool all = series.size() > 1;
  const uint64_t version =
      (RandomBits() | 4) << 2 | (each ? kHasEachSeries : 0) | (all ? kHasAllSeries : 0);
  RowWriter rows;
  const auto add_row = [&](uint64_t of, const v1::Profile& profile) {
    rows.Add(slot.service, slot.tier, slot.start_ns, of, version);
    AddSumColumns(profile, rows);
  };

  Summation whole;
  if (!each) {
    FRAMETAP_ASSIGN(cover, Cover::Of(cluster_, range, slot.tier - 1, /*each_series=*/false));
    FRAMETAP_TRY(cover.AddTo(whole, of_service, interrupt));
  }
  for (size_t first = 0; each && first < series.size(); first += kSeriesAtOnce) {
    FRAMETAP_TRY(cluster_.Insert("sums", rows));
    const auto some =
        std::span(series).subspan(first, std::min(kSeriesAtOnce, series.size() - first));
    Summation apart{.by_series = true};
    FRAMETAP_TRY(cover.AddTo(apart, of_service + " AND series IN " + ListOf(some), interrupt));
    for (auto& [of, merger] : apart.mergers) {
      const v1::Profile profile = std::move(merger).Finish();
      add_row(of, profile);
      if (all) whole.mergers[kAllSeries].Add(profile);
    }
  }
  if (all) add_row(kAllSeries, std::move(whole.mergers[kAllSeries]).Finish());
  FRAMETAP_TRY(cluster_.Insert("sums", rows));
  rows.Add(slot.tier, slot.start_ns, slot.service, version, slot.windows);
  return cluster_.Insert("slots", rows);
}

}  // namespace frametap::clickhouse
