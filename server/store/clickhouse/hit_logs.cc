#include "server/store/clickhouse/hit_logs.h"

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/store/ages.h"
#include "server/store/clickhouse/bodies.h"
#include "server/store/clickhouse/registry.h"
#include "server/store/clickhouse/rows.h"

namespace frametap::clickhouse {

class HitLogs::Log {
 public:
  Log(Cluster& cluster, uint64_t probe_id, uint64_t max_hits)
      : cluster_(cluster), probe_id_(probe_id), max_hits_(max_hits) {}

  absl::StatusOr<uint64_t> Count() {
    FRAMETAP_ASSIGN(const uint64_t hits,
                    cluster_.Number("SELECT sum(number) FROM pointers FINAL" + Of(Pointer::kHits)));
    return std::min(hits, max_hits_);
  }

  absl::Status Scan(uint64_t skip, Store::Visitor<StoredSnapshot> visit) {
    std::unique_lock lock(mutex_);
    FRAMETAP_TRY(CatchUp());
    if (skip >= std::min(hits_, max_hits_)) return absl::OkStatus();
    const auto first = std::ranges::upper_bound(hits_before_, skip) - 1 - hits_before_.begin();
    const std::vector<Head> heads(heads_.begin() + first, heads_.end());
    uint64_t hit = hits_before_[first];
    const std::string service = service_;
    lock.unlock();

    const auto pass = [&](const StoredSnapshot& stored) {
      return hit > max_hits_ ? false : visit(stored);
    };
    const auto open = [&](const Head& head, std::string_view body) -> absl::StatusOr<bool> {
      v1::Batch run;
      FRAMETAP_TRY(Unpack(body, run));
      const SnapshotId id{BatchKey(head.agent, head.sequence),
                          static_cast<uint32_t>(head.position)};
      return VisitHits(run, id, probe_id_, skip, hit, pass);
    };
    return VisitBodies(cluster_, "snapshots", service, heads, open).status();
  }

 private:
  using Name = decltype(Head().Name());
  static constexpr int64_t kUnranked = std::numeric_limits<int64_t>::max();
  // Runs mostly become visible in the order of their stamps.
  static constexpr int64_t kDisorderNs = 2 * kSecondNs;

  struct Run {
    Head head;
    uint64_t hits = 0;
    int64_t stored_ns = 0;
    int64_t rank = kUnranked;
  };

  std::string Of(Pointer kind) const {
    return absl::StrFormat(" WHERE kind = %d AND topic = %d", static_cast<int>(kind), probe_id_);
  }

  absl::Status CatchUp() {
    if (hits_ >= max_hits_) return absl::OkStatus();
    FRAMETAP_ASSIGN(const uint64_t count, Count());
    for (const int64_t since : {latest_ns_ - kDisorderNs, int64_t{0}}) {
      if (hits_ < count) FRAMETAP_TRY(AddRunsSince(since));
    }
    return absl::OkStatus();
  }

  absl::Status AddRunsSince(int64_t since_ns) {
    absl::flat_hash_map<Name, Run> fresh;
    const auto keep = [&](std::string_view service, int64_t time_ns, uint64_t agent,
                          uint64_t sequence, uint64_t position, uint64_t bytes, int64_t stored_ns,
                          uint64_t hits) {
      const Head head{time_ns, agent, sequence, position, bytes};
      if (!known_.contains(head.Name())) fresh[head.Name()] = {head, hits, stored_ns};
      service_ = service;
    };
    FRAMETAP_TRY(cluster_.Each(
        absl::StrCat("SELECT service, time_ns, agent, sequence, position, bytes, stamp, number"
                     " FROM pointers",
                     Of(Pointer::kHits), " AND stamp >= ", since_ns),
        keep));
    const auto rank = [&fresh](uint64_t agent, uint64_t sequence, uint64_t position,
                               int64_t given) {
      const auto run = fresh.find(Name(agent, sequence, position));
      if (run != fresh.end()) run->second.rank = std::min(run->second.rank, given);
    };
    FRAMETAP_TRY(cluster_.Each(absl::StrCat("SELECT agent, sequence, position, stamp FROM pointers",
                                            Of(Pointer::kRank), " AND stamp >= ", heads_.size()),
                               rank));
    std::vector<Run> runs;
    for (const auto& [name, run] : fresh) runs.push_back(run);
    std::ranges::sort(runs, {}, [](const Run& run) {
      return std::tuple(run.rank, run.stored_ns, run.head.Name());
    });
    return Append(runs);
  }

  absl::Status Append(std::span<const Run> runs) {
    RowWriter ranks;
    for (size_t at = 0; at < runs.size(); ++at) {
      const Head& head = runs[at].head;
      if (runs[at].rank != kUnranked) continue;
      ranks.Add(service_, head.time_ns, head.agent, head.sequence, head.position, /*series=*/0,
                head.bytes, Pointer::kRank, probe_id_, heads_.size() + at, runs[at].hits);
    }
    FRAMETAP_TRY(cluster_.Insert("pointers", ranks));
    for (const Run& run : runs) {
      heads_.push_back(run.head);
      known_.insert(run.head.Name());
      hits_before_.push_back(std::exchange(hits_, hits_ + run.hits));
      latest_ns_ = std::max(latest_ns_, run.stored_ns);
    }
    return absl::OkStatus();
  }

  Cluster& cluster_;
  const uint64_t probe_id_;
  const uint64_t max_hits_;
  std::mutex mutex_;
  std::string service_;
  std::vector<Head> heads_;
  std::vector<uint64_t> hits_before_;  // Beside `heads_`.
  absl::flat_hash_set<Name> known_;
  uint64_t hits_ = 0;
  int64_t latest_ns_ = 0;
};

absl::Status HitLogs::Open(uint64_t probe_id, uint64_t max_hits) {
  if (max_hits == 0) return absl::OkStatus();
  return PutEntry(cluster_, Registry::kHitLimits, {}, probe_id, std::to_string(max_hits));
}

absl::StatusOr<uint64_t> HitLogs::Count(uint64_t probe_id) {
  FRAMETAP_ASSIGN(const std::shared_ptr<Log> log, LogOf(probe_id));
  return log->Count();
}

absl::Status HitLogs::Scan(uint64_t probe_id, uint64_t skip, Store::Visitor<StoredSnapshot> visit) {
  FRAMETAP_ASSIGN(const std::shared_ptr<Log> log, LogOf(probe_id));
  return log->Scan(skip, visit);
}

absl::StatusOr<std::shared_ptr<HitLogs::Log>> HitLogs::LogOf(uint64_t probe_id) {
  const int64_t now = absl::GetCurrentTimeNanos();
  std::unique_lock lock(mutex_);
  if (const auto found = logs_.find(probe_id); found != logs_.end()) {
    found->second.second = now;
    return found->second.first;
  }
  std::erase_if(logs_, [now](const auto& entry) { return now - entry.second.second > kHourNs; });
  lock.unlock();
  FRAMETAP_ASSIGN(const auto limits, ReadEntries(cluster_, Registry::kHitLimits, {}, probe_id));
  uint64_t max_hits = std::numeric_limits<uint64_t>::max();
  if (!limits.empty() && !absl::SimpleAtoi(limits.front(), &max_hits)) {
    return absl::DataLossError("the store is damaged: a probe's limit is no number");
  }
  lock.lock();
  return logs_.try_emplace(probe_id, std::make_shared<Log>(cluster_, probe_id, max_hits), now)
      .first->second.first;
}

}  // namespace frametap::clickhouse
