#include "server/store/clickhouse/retention.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "server/store/clickhouse/schema.h"
#include "server/store/clickhouse/sql.h"
#include "server/store/clickhouse/summer.h"

namespace frametap::clickhouse {
namespace {

constexpr int64_t kGraceNs = 10 * kMinuteNs;
constexpr int64_t kCacheNs = 10 * kSecondNs;

int64_t RoundDown(int64_t time_ns, int64_t width) { return time_ns - time_ns % width; }

struct Partition {
  const Table* table = nullptr;
  std::string id;
  int tier = 0;  // Of `sums` or `windows`.
  int64_t end_ns = 0;

  // The horizons behind which it is no longer needed.
  std::vector<int64_t> Kinds() const {
    if (table->name != "windows" && (table->name != "sums" || tier == kTopTier)) return {kAllData};
    return {kAllData, kSlotNs[std::max(tier + 1, kMinuteTier)]};
  }

  bool IsBehind(int64_t horizon_ns) const {
    if (table->contents == Contents::kDefinitions) horizon_ns -= kDefinitionMarginNs;
    if (table->contents == Contents::kEntries) horizon_ns -= kEntryMarginNs;
    return end_ns <= horizon_ns;
  }
};

std::string FromParts(const Cluster& cluster) {
  return " FROM system.parts WHERE active AND database = " + Quote(cluster.address().database);
}

absl::StatusOr<std::vector<Partition>> PartitionsOn(Cluster& cluster,
                                                    const Cluster::Member& member) {
  std::vector<Partition> partitions;
  const auto keep = [&](std::string_view name, std::string_view id) {
    const auto table = std::ranges::find_if(
        Tables(), [&](const Table& each) { return LocalName(cluster, each) == name; });
    if (table == Tables().end() || table->contents == Contents::kHorizons) return;
    // The id is STEP, or TIER-STEP.
    const std::vector<std::string> numbers = absl::StrSplit(std::string(id), '-');
    int64_t step = 0;
    int tier = 0;
    if (!absl::SimpleAtoi(numbers.back(), &step)) return;
    if (numbers.size() > 1 && !absl::SimpleAtoi(numbers.front(), &tier)) return;
    partitions.push_back({&*table, std::string(id), tier, (step + 1) * table->partition_ns});
  };
  FRAMETAP_TRY(
      cluster.Each("SELECT DISTINCT table, partition_id" + FromParts(cluster), keep, &member));
  return partitions;
}

}  // namespace

int64_t Horizons::Of(int64_t kind, const std::string& service) const {
  const auto found = times_.find({service, kind});
  const int64_t own = found == times_.end() ? 0 : found->second;
  return service.empty() ? own : std::max(own, Of(kind));
}

void Horizons::Set(int64_t kind, std::string_view service, int64_t time_ns) {
  times_[{std::string(service), kind}] = time_ns;
}

int64_t Horizons::Round(int64_t time_ns) const {
  for (int tier = kTopTier; tier >= kMinuteTier; --tier) {
    const int64_t width = kSlotNs[tier];
    if (time_ns < Of(width)) return RoundDown(time_ns + width / 2 - 1, width);
  }
  return time_ns;
}

Expiry Horizons::ExpiryOf(const Filter& filter) const {
  const auto after_since = [&](int64_t kind) {
    const int64_t horizon = Of(kind, filter.service);
    return horizon > filter.since_unix_ns ? horizon : 0;
  };
  Expiry expiry{after_since(kAllData), after_since(kEvents)};
  for (int tier = 1; tier <= kTopTier; ++tier) {
    const int64_t width = kSlotNs[tier];
    const int64_t horizon = after_since(width);
    if (horizon != 0) expiry.slot_ns = width;
    for (const int64_t end : {filter.since_unix_ns, filter.until_unix_ns}) {
      if (end >= expiry.before_unix_ns && end < horizon && end % width != 0) {
        expiry.cut_slot_ns = width;
      }
    }
  }
  return expiry;
}

absl::StatusOr<Horizons> Reaper::PublishedBy(int64_t unix_ns) {
  Horizons horizons;
  FRAMETAP_TRY(cluster_.Each(
      absl::StrCat("SELECT kind, service, max(time_ns) FROM horizons WHERE put_ns <= ", unix_ns,
                   " GROUP BY kind, service"),
      [&horizons](int64_t kind, std::string_view service, int64_t time_ns) {
        horizons.Set(kind, service, time_ns);
      }));
  return horizons;
}

absl::StatusOr<Horizons> Reaper::ReadHorizons() {
  const int64_t now = absl::GetCurrentTimeNanos();
  if (const std::lock_guard lock(mutex_); std::abs(now - cached_ns_) < kCacheNs) return cached_;
  FRAMETAP_ASSIGN(Horizons horizons, PublishedBy(kEndOfTime));
  const std::lock_guard lock(mutex_);
  cached_ns_ = now;
  return cached_ = std::move(horizons);
}

absl::StatusOr<Horizons> Reaper::Aims(const Horizons& latest, const Horizons& ripe, int64_t age_ns,
                                      int64_t now_unix_ns) {
  Horizons aims;
  aims.Set(kAllData, {}, RoundDown(now_unix_ns - age_ns, kDayNs));
  aims.Set(kClosed, {}, RoundDown(now_unix_ns - kAgeOfClosingNs, kHourNs));
  const int64_t summed_to = latest.Of(kMinuteNs);
  if (summed_to < ripe.Of(kClosed)) {
    FRAMETAP_ASSIGN(const bool is_summed,
                    IsSummed(cluster_, std::max(summed_to, latest.Of(kAllData)), ripe.Of(kClosed)));
    if (is_summed) aims.Set(kMinuteNs, {}, ripe.Of(kClosed));
  }
  for (const auto& [width, age] :
       {std::pair(10 * kMinuteNs, kAgeOfTenMinutesNs), std::pair(kHourNs, kAgeOfHoursNs)}) {
    aims.Set(width, {}, RoundDown(std::min(summed_to, now_unix_ns - age), kDayNs));
  }
  return aims;
}

absl::Status Reaper::Expire(const Retention& retention, int64_t now_unix_ns, Interrupt interrupt) {
  if (std::abs(now_unix_ns - last_run_ns_) < kMinuteNs) return absl::OkStatus();
  last_run_ns_ = now_unix_ns;
  FRAMETAP_ASSIGN(Horizons latest, PublishedBy(kEndOfTime));
  FRAMETAP_ASSIGN(const Horizons ripe, PublishedBy(now_unix_ns - kGraceNs));
  FRAMETAP_ASSIGN(const Horizons aims, Aims(latest, ripe, retention.age_ns, now_unix_ns));

  RowWriter news;
  // A horizon moves only when there is something behind it.
  const auto publish = [&](const Partition& partition, int64_t kind) {
    if (!partition.IsBehind(aims.Of(kind)) || partition.IsBehind(latest.Of(kind))) return;
    latest.Set(kind, {}, aims.Of(kind));
    news.Add(std::string_view(), kind, aims.Of(kind), now_unix_ns);
  };
  const auto is_spent = [&](const Partition& partition) {
    if (partition.table->contents == Contents::kAudit) {
      return partition.IsBehind(now_unix_ns - kAuditAgeNs);
    }
    if (partition.Kinds().size() > 1) {
      // The wider horizons follow these two.
      publish(partition, kClosed);
      publish(partition, kMinuteNs);
    }
    bool spent = false;
    for (const int64_t kind : partition.Kinds()) {
      publish(partition, kind);
      spent |= partition.IsBehind(ripe.Of(kind));
    }
    return spent;
  };
  absl::Status first_failure;  // One server that is down must not fill the disks of the rest.
  for (const Cluster::Member& member : cluster_.members()) {
    const absl::StatusOr<std::vector<Partition>> partitions = PartitionsOn(cluster_, member);
    first_failure.Update(partitions.status());
    for (const Partition& partition : partitions.value_or(std::vector<Partition>())) {
      FRAMETAP_TRY(interrupt());
      if (!is_spent(partition)) continue;
      first_failure.Update(cluster_.Run(
          member, absl::StrFormat("ALTER TABLE %s DROP PARTITION ID %s",
                                  LocalName(cluster_, *partition.table), Quote(partition.id))));
    }
  }
  FRAMETAP_TRY(cluster_.Insert("horizons", news));
  const std::lock_guard lock(mutex_);
  cached_ns_ = 0;
  return first_failure;
}

absl::StatusOr<Usage> ReadUsage(Cluster& cluster) {
  Usage usage;
  for (const Cluster::Member& member : cluster.members()) {
    const absl::Status status = cluster.Each(
        "SELECT sum(bytes_on_disk)" + FromParts(cluster),
        [&usage](uint64_t bytes) { usage.bytes += bytes; }, &member);
    if (!cluster.address().replicated) FRAMETAP_TRY(status);
  }
  return usage;
}

}  // namespace frametap::clickhouse
