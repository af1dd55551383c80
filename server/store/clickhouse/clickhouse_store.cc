#include "server/store/clickhouse/clickhouse_store.h"

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "server/store/clickhouse/bodies.h"
#include "server/store/clickhouse/cover.h"
#include "server/store/clickhouse/definitions.h"
#include "server/store/clickhouse/hit_logs.h"
#include "server/store/clickhouse/registry.h"
#include "server/store/clickhouse/retention.h"
#include "server/store/clickhouse/rows.h"
#include "server/store/clickhouse/schema.h"
#include "server/store/clickhouse/snapshots.h"
#include "server/store/clickhouse/sql.h"
#include "server/store/clickhouse/summer.h"

namespace frametap::clickhouse {
namespace {

// A resent row stays until the server merges it away, so every read takes each key once.
class ClickHouseStore final : public Store {
 public:
  explicit ClickHouseStore(std::unique_ptr<Cluster> cluster) : cluster_(std::move(cluster)) {}

  bool IsShared() const override { return true; }

  absl::StatusOr<std::vector<Shelf>> ReadShelves(std::span<const Registry> kinds) override {
    return clickhouse::ReadShelves(*cluster_, kinds);
  }

  absl::Status Append(std::span<const v1::ConnectRequest* const> requests) override {
    const int64_t now = absl::GetCurrentTimeNanos();
    FRAMETAP_ASSIGN(const Horizons horizons, reaper_.ReadHorizons());
    FRAMETAP_TRY(definitions_.Store(requests, now));
    Rows rows;
    for (const v1::ConnectRequest* request : requests) {
      if (!request->has_batch()) continue;
      FRAMETAP_TRY(rows.AddBatch(request->batch(), horizons.Of(kClosed), now));
    }
    return rows.Send(*cluster_);
  }

  absl::Status Maintain(int64_t now_unix_ns, Interrupt interrupt) override {
    FRAMETAP_ASSIGN(const Horizons horizons, reaper_.ReadHorizons());
    return summer_.Run(std::max(horizons.Of(kMinuteNs), horizons.Of(kAllData)), now_unix_ns,
                       interrupt);
  }

  absl::Status Expire(const Retention& retention, int64_t now_unix_ns,
                      Interrupt interrupt) override {
    return reaper_.Expire(retention, now_unix_ns, interrupt);
  }

  absl::StatusOr<Expiry> ReadExpiry(const Filter& filter) override {
    FRAMETAP_ASSIGN(const Horizons horizons, reaper_.ReadHorizons());
    return horizons.ExpiryOf(filter);
  }

  absl::StatusOr<Usage> ReadUsage() override { return clickhouse::ReadUsage(*cluster_); }

  absl::Status Backup(Interrupt /*interrupt*/, Visitor<std::string_view> /*visit*/) override {
    return absl::FailedPreconditionError(
        "the store is in ClickHouse. Back it up there, with BACKUP DATABASE");
  }

  absl::Status PutAuditEntry(int64_t unix_ns, std::string_view service,
                             std::string_view entry) override {
    RowWriter row;
    row.Add(unix_ns, service, absl::GetCurrentTimeNanos(), entry);
    return cluster_->Insert("audit", row);
  }

  absl::Status ScanAuditEntries(const Filter& filter, Visitor<std::string_view> visit) override {
    return cluster_->Each(
        absl::StrFormat("SELECT argMax(body, version) FROM audit WHERE time_ns >= %d"
                        " AND time_ns < %d%s GROUP BY time_ns, service ORDER BY time_ns DESC",
                        filter.since_unix_ns, filter.until_unix_ns,
                        filter.service.empty() ? "" : " AND service = " + Quote(filter.service)),
        [visit](std::string_view entry) { return visit(entry); });
  }

  absl::StatusOr<std::vector<std::string>> ReadServices() override {
    std::vector<std::string> services;
    FRAMETAP_TRY(
        cluster_->Each("SELECT DISTINCT service FROM label_sets ORDER BY service",
                       [&services](std::string_view service) { services.emplace_back(service); }));
    return services;
  }

  absl::StatusOr<std::vector<Agent>> ReadAgents(const Filter& filter, AgentScope scope) override {
    std::vector<Agent> agents;
    const auto keep = [&agents](std::string_view process, std::string_view status, int64_t made_ns,
                                int64_t received_ns) {
      FRAMETAP_TRY(CheckAgentCount(agents.size() + 1));
      Agent& agent = agents.emplace_back(Agent{{}, {}, made_ns, received_ns});
      FRAMETAP_TRY(Parse(process, agent.process));
      return Parse(status, agent.status);
    };
    FRAMETAP_TRY(cluster_->Each(
        absl::StrFormat("SELECT argMax(process, sequence), argMax(status, sequence),"
                        " argMax(time_ns, sequence), max(received_ns) FROM agents WHERE %s"
                        " GROUP BY agent HAVING argMax(ended, sequence) <= %d ORDER BY agent",
                        Overlaps(filter), scope == AgentScope::kAll),
        keep));
    return agents;
  }

  absl::StatusOr<absl::flat_hash_map<uint64_t, v1::Function>> ReadFunctions(
      std::span<const uint64_t> ids) override {
    return definitions_.ReadFunctions(ids);
  }

  absl::StatusOr<v1::Profile> MergeProfile(const Filter& filter, ProfileParts parts,
                                           Interrupt interrupt) override {
    FRAMETAP_ASSIGN(const Horizons horizons, reaper_.ReadHorizons());
    const Filter range{filter.service,
                       {},
                       horizons.Round(filter.since_unix_ns),
                       horizons.Round(filter.until_unix_ns)};
    FRAMETAP_ASSIGN(const Cover cover,
                    Cover::Of(*cluster_, range, kTopTier, !filter.labels.empty()));
    Summation summation{.parts = parts};
    FRAMETAP_TRY(cover.AddTo(summation, OfSeries(filter), interrupt));
    return std::move(summation.mergers[kAllSeries]).Finish();
  }

  absl::Status ScanGaps(const Filter& filter, std::span<const v1::GapReason> reasons,
                        Visitor<uint64_t, v1::Gap> visit) override {
    v1::Gap gap;
    const auto pass = [&](uint64_t agent, uint64_t reason, int64_t start_ns, int64_t end_ns,
                          uint64_t count) {
      gap.set_reason(static_cast<v1::GapReason>(reason));
      gap.set_start_unix_ns(start_ns);
      gap.set_end_unix_ns(end_ns);
      gap.set_count(count);
      return visit(agent, gap);
    };
    return cluster_->Each(
        absl::StrFormat("SELECT agent, reason, start_ns, time_ns, amount FROM gaps FINAL"
                        " WHERE %s AND reason IN %s ORDER BY reason, time_ns",
                        Overlaps(filter), ListOf(std::vector<int>(reasons.begin(), reasons.end()))),
        pass);
  }

  absl::Status ScanSnapshots(const Filter& filter, Visitor<v1::Snapshot> wanted,
                             Visitor<StoredSnapshot> visit) override {
    return clickhouse::ScanSnapshots(*cluster_, filter, wanted, visit);
  }

  absl::Status FindSnapshot(SnapshotId id, Visitor<StoredSnapshot> visit) override {
    return clickhouse::FindSnapshot(*cluster_, id, visit);
  }

  absl::Status OpenHitLog(uint64_t probe_id, uint64_t max_hits) override {
    return hit_logs_.Open(probe_id, max_hits);
  }

  absl::StatusOr<uint64_t> CountHits(uint64_t probe_id) override {
    return hit_logs_.Count(probe_id);
  }

  absl::Status ScanHits(uint64_t probe_id, uint64_t skip, Visitor<StoredSnapshot> visit) override {
    return hit_logs_.Scan(probe_id, skip, visit);
  }

  absl::Status ScanErrorSums(const Filter& filter, Visitor<ErrorSum> visit) override {
    const auto pass = [visit](uint64_t agent, std::string_view site, uint64_t count,
                              uint64_t scaled, int64_t first_ns,
                              int64_t last_ns) -> absl::StatusOr<bool> {
      ErrorSum sum{agent, {}, scaled, first_ns, last_ns};
      FRAMETAP_TRY(Parse(site, sum.seen));
      sum.seen.set_count(count);
      return visit(sum);
    };
    return cluster_->Each(
        absl::StrFormat("SELECT agent, site, %s, %s, min(first_ns), max(time_ns) FROM errors FINAL"
                        " WHERE %s GROUP BY agent, site",
                        SaturatingSum("amount"), SaturatingSum("scaled"), EndsIn(filter)),
        pass);
  }

  absl::Status ScanErrorSight(const Filter& filter, Visitor<ErrorSight> visit) override {
    const auto pass = [visit](uint64_t agent, int64_t end_ns, double covered_ns, double observed_ns,
                              uint64_t blindness, uint64_t no_application) {
      return visit({agent, end_ns, covered_ns, observed_ns, static_cast<v1::Blindness>(blindness),
                    no_application != 0});
    };
    return cluster_->Each(
        absl::StrFormat(
            "SELECT agent, max(time_ns),"
            " sum(toFloat64(least(time_ns, toInt64(%d)) - greatest(start_ns, toInt64(%d)))"
            " AS covered), sum(covered * (observed_ns / greatest(time_ns - start_ns, 1))),"
            " blindness, no_application FROM error_sight FINAL WHERE %s"
            " GROUP BY agent, blindness, no_application, observed_ns = 0,"
            " observed_ns = time_ns - start_ns",
            filter.until_unix_ns, filter.since_unix_ns, Overlaps(filter)),
        pass);
  }

  absl::Status FindErrorExample(const Filter& filter, const v1::ErrorCount& error,
                                Visitor<StoredSnapshot> visit) override {
    return clickhouse::FindErrorExample(*cluster_, filter, error, visit);
  }

  absl::StatusOr<uint64_t> ScanCrashes(const Filter& filter, Visitor<v1::Batch> visit) override {
    FRAMETAP_ASSIGN(const std::vector<Head> heads,
                    ReadHeads(*cluster_, "crashes", EndsIn(filter), "time_ns DESC, agent"));
    const auto pass = [visit](const Head& /*head*/, std::string_view body) -> absl::StatusOr<bool> {
      v1::Batch batch;
      FRAMETAP_TRY(Unpack(body, batch));
      return visit(batch);
    };
    FRAMETAP_TRY(VisitBodies(*cluster_, "crashes", filter.service, heads, pass).status());
    return heads.size();
  }

  absl::Status ScanTraceBlocks(const Filter& filter, uint64_t recording_id,
                               Visitor<uint64_t, v1::TraceBlock> visit) override {
    const std::string of_recording =
        recording_id == 0 ? "" : absl::StrCat(" AND recording = ", recording_id);
    // Ids are ordered as SQLite's, which are signed.
    FRAMETAP_ASSIGN(const std::vector<Head> heads,
                    ReadHeads(*cluster_, "trace_blocks", Overlaps(filter) + of_recording,
                              "toInt64(agent), toInt64(any(thread)), sequence, position"));
    const auto pass = [visit](const Head& head, std::string_view body) -> absl::StatusOr<bool> {
      v1::TraceBlock block;
      FRAMETAP_TRY(Parse(body, block));
      return visit(head.agent, block);
    };
    return VisitBodies(*cluster_, "trace_blocks", filter.service, heads, pass).status();
  }

  absl::StatusOr<absl::flat_hash_map<uint64_t, RecordingPart>> ReadRecordingParts(
      uint64_t recording_id) override {
    absl::flat_hash_map<uint64_t, RecordingPart> parts;
    FRAMETAP_TRY(cluster_->Each(
        absl::StrCat("SELECT agent, sum(events), sum(bytes), max(finished) FROM recording_parts"
                     " FINAL WHERE recording = ",
                     recording_id, " GROUP BY agent"),
        [&parts](uint64_t agent, uint64_t events, uint64_t bytes, uint64_t finished) {
          parts[agent] = {events, bytes, finished != 0};
        }));
    return parts;
  }

  absl::Status PutEntry(Registry registry, std::string_view service, uint64_t key,
                        std::string_view value) override {
    return clickhouse::PutEntry(*cluster_, registry, service, key, value);
  }

  absl::Status DeleteEntry(Registry registry, std::string_view service, uint64_t key) override {
    return clickhouse::PutEntry(*cluster_, registry, service, key, std::nullopt);
  }

  absl::StatusOr<std::vector<std::string>> ReadEntries(Registry registry,
                                                       std::string_view service) override {
    return clickhouse::ReadEntries(*cluster_, registry, service);
  }

 private:
  const std::unique_ptr<Cluster> cluster_;
  Definitions definitions_{*cluster_};
  HitLogs hit_logs_{*cluster_};
  Summer summer_{*cluster_};
  Reaper reaper_{*cluster_};
};

}  // namespace
}  // namespace frametap::clickhouse

namespace frametap {

absl::StatusOr<std::unique_ptr<Store>> OpenClickHouseStore(const clickhouse::Address& address) {
  FRAMETAP_ASSIGN(std::unique_ptr<clickhouse::Cluster> cluster, clickhouse::OpenDatabase(address));
  return std::make_unique<clickhouse::ClickHouseStore>(std::move(cluster));
}

}  // namespace frametap
