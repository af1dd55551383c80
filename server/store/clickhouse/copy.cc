#include "server/store/clickhouse/copy.h"

#include "absl/time/clock.h"
#include "server/store/clickhouse/hit_logs.h"
#include "server/store/clickhouse/registry.h"
#include "server/store/clickhouse/retention.h"
#include "server/store/clickhouse/rows.h"
#include "server/store/clickhouse/schema.h"
#include "server/store/sqlite/connection.h"
#include "server/store/sqlite/sqlite_store.h"

namespace frametap::clickhouse {
namespace {

using Progress = absl::FunctionRef<void(std::string_view, uint64_t)>;
using sqlite::Row;

constexpr size_t kBytesPerInsert = size_t{32} << 20;

// SQLite keeps some data as sums that no batch has sent. Their rows get the sequence number zero,
// which no batch has.
class Copier {
 public:
  Copier(sqlite::Connection& source, Cluster& cluster, Progress on_progress)
      : source_(source), cluster_(cluster), on_progress_(on_progress) {}

  absl::Status Run() {
    FRAMETAP_TRY(CopyDefinitions());
    FRAMETAP_TRY(CopyCalls());
    FRAMETAP_TRY(CopySnapshots());
    FRAMETAP_TRY(CopyErrors());
    FRAMETAP_TRY(CopyRecordings());
    return CopyRegistry();
  }

 private:
  absl::Status Copy(std::string_view name, const char* sql,
                    absl::FunctionRef<absl::Status(const Row&)> add) {
    uint64_t count = 0;
    const auto send = [&] {
      FRAMETAP_TRY(rows_.Send(cluster_));
      on_progress_(name, count);
      return absl::OkStatus();
    };
    FRAMETAP_TRY(source_.Each(sql, [&](const Row& row) -> absl::StatusOr<bool> {
      FRAMETAP_TRY(add(row));
      ++count;
      if (rows_.size() >= kBytesPerInsert) FRAMETAP_TRY(send());
      return true;
    }));
    return send();
  }

  // From the columns service, series, agent, sequence and position, which come first.
  Key KeyOf(const Row& row) {
    return {row.Bytes(0), series_[row.Integer(1)], row.Unsigned(2), row.Unsigned(3),
            row.Unsigned(4)};
  }

  absl::Status CopyDefinitions() {
    FRAMETAP_TRY(Copy("label sets", "SELECT id, service, labels FROM series", [&](const Row& row) {
      v1::Process process;
      FRAMETAP_TRY(Parse(row.Bytes(2), process));
      process.set_service(std::string(row.Bytes(1)));
      series_[row.Integer(0)] = SeriesOf(process);
      rows_.AddSeries(process, now_);
      return absl::OkStatus();
    }));
    FRAMETAP_TRY(Copy("functions", "SELECT id, function FROM functions", [&](const Row& row) {
      rows_.AddFunction(row.Unsigned(0), row.Bytes(1), now_);
      return absl::OkStatus();
    }));
    return Copy("processes", "SELECT process, status, made_ns, received_ns, sequence FROM agents",
                [&](const Row& row) {
                  Agent agent{{}, {}, row.Integer(2), row.Integer(3)};
                  FRAMETAP_TRY(Parse(row.Bytes(0), agent.process));
                  FRAMETAP_TRY(Parse(row.Bytes(1), agent.status));
                  rows_.AddAgent(agent, row.Unsigned(4));
                  return absl::OkStatus();
                });
  }

  absl::Status CopyCalls() {
    FRAMETAP_TRY(Copy("profiles",
                      "SELECT service, series, ifnull(agent, id), ifnull(sequence, 0), position,"
                      " time_ns, elapsed_ns, recorded_ns, functions, tree FROM profiles"
                      " WHERE tier = 0",
                      [&](const Row& row) {
                        rows_.AddWindow(KeyOf(row), row.Integer(5),
                                        {row.Unsigned(6), row.Unsigned(7),
                                         std::string(row.Bytes(8)), std::string(row.Bytes(9))});
                        return absl::OkStatus();
                      }));
    return Copy("gaps",
                "SELECT service, series, agent, sequence, position, reason, start_ns, end_ns, count"
                " FROM gaps",
                [&](const Row& row) {
                  v1::Gap gap;
                  gap.set_reason(static_cast<v1::GapReason>(row.Integer(5)));
                  gap.set_start_unix_ns(row.Integer(6));
                  gap.set_end_unix_ns(row.Integer(7));
                  gap.set_count(row.Unsigned(8));
                  rows_.AddGap(KeyOf(row), gap);
                  return absl::OkStatus();
                });
  }

  absl::Status CopySnapshots() {
    FRAMETAP_TRY(Copy(
        "runs of snapshots",
        "SELECT batch_key, position, earliest_ns, latest_ns, batch, id FROM snapshots",
        [&](const Row& row) {
          SnapshotRun run{{row.Unsigned(0), static_cast<uint32_t>(row.Integer(1))},
                          {},
                          row.Integer(2),
                          row.Integer(3)};
          FRAMETAP_TRY(Unpack(row.Bytes(4), run.batch));
          rows_.AddRun(run, row.Bytes(4), /*stored_ns=*/row.Integer(5));  // Keeps hits in order.
          return absl::OkStatus();
        }));
    return Copy("crashes", "SELECT service, series, id, 0, 0, time_ns, batch FROM crashes",
                [&](const Row& row) {
                  rows_.AddCrash(KeyOf(row), row.Integer(5), row.Bytes(6));
                  return absl::OkStatus();
                });
  }

  absl::Status CopyErrors() {
    // The reports that are left, and of each minute what those do not hold.
    FRAMETAP_TRY(Copy(
        "counts of errors",
        "SELECT service, series, agent, 0, 2 * id + tier, error_sites.site, count, scaled,"
        " first_ns, last_ns FROM (SELECT service, series, agent, tier, site, count, scaled,"
        " first_ns, last_ns FROM error_sums WHERE tier = 0 UNION ALL"
        " SELECT service, series, agent, 1, site, sum((2 * tier - 1) * count),"
        " sum((2 * tier - 1) * scaled), min(first_ns), max(last_ns) FROM error_sums WHERE tier < 2"
        " GROUP BY service, agent, site, time_ns / 60000000000) sums"
        " JOIN error_sites ON id = sums.site WHERE count > 0",
        [&](const Row& row) {
          ErrorSum sum{0, {}, row.Unsigned(7), row.Integer(8), row.Integer(9)};
          sum.seen.set_count(row.Unsigned(6));
          rows_.AddErrors(KeyOf(row), row.Bytes(5), sum);
          return absl::OkStatus();
        }));
    return Copy("stretches of sight",
                "SELECT service, series, agent, 0, id, start_ns, end_ns, observed_ns, blindness,"
                " no_application FROM error_sight",
                [&](const Row& row) {
                  v1::ErrorReport report;
                  report.set_start_unix_ns(row.Integer(5));
                  report.set_end_unix_ns(row.Integer(6));
                  report.set_observed_ns(row.Unsigned(7));
                  report.set_blindness(static_cast<v1::Blindness>(row.Integer(8)));
                  report.set_no_application_code(row.Integer(9) != 0);
                  rows_.AddSight(KeyOf(row), report);
                  return absl::OkStatus();
                });
  }

  absl::Status CopyRecordings() {
    FRAMETAP_TRY(Copy("trace blocks",
                      "SELECT service, series, agent, sequence, position, block FROM trace_blocks",
                      [&](const Row& row) {
                        v1::TraceBlock block;
                        FRAMETAP_TRY(Parse(row.Bytes(5), block));
                        rows_.AddTraceBlock(KeyOf(row), block, row.Bytes(5));
                        return absl::OkStatus();
                      }));
    return Copy("parts of recordings",
                "SELECT agent, recording, events, bytes, finished FROM recording_parts",
                [&](const Row& row) {
                  rows_.AddRecordingPart({.agent = row.Unsigned(0)}, now_, row.Unsigned(1),
                                         {row.Unsigned(2), row.Unsigned(3), row.Integer(4) != 0});
                  return absl::OkStatus();
                });
  }

  absl::Status CopyRegistry() {
    HitLogs logs(cluster_);
    FRAMETAP_TRY(Copy("hit limits", "SELECT probe, max_hits FROM hit_logs",
                      [&](const Row& row) { return logs.Open(row.Unsigned(0), row.Unsigned(1)); }));
    FRAMETAP_TRY(Copy("probes, pauses and recordings",
                      "SELECT kind, service, key, value FROM registry", [&](const Row& row) {
                        return PutEntry(cluster_, static_cast<Registry>(row.Integer(0)),
                                        row.Bytes(1), row.Unsigned(2), row.Bytes(3));
                      }));
    RowWriter audit;
    FRAMETAP_TRY(
        Copy("audit entries", "SELECT time_ns, service, entry FROM audit", [&](const Row& row) {
          audit.Add(row.Integer(0), row.Bytes(1), now_, row.Bytes(2));
          return audit.size() < kBytesPerInsert ? absl::OkStatus()
                                                : cluster_.Insert("audit", audit);
        }));
    FRAMETAP_TRY(cluster_.Insert("audit", audit));
    RowWriter horizons;
    FRAMETAP_TRY(
        Copy("horizons", "SELECT service, kind, time_ns FROM horizons", [&](const Row& row) {
          horizons.Add(row.Bytes(0), row.Integer(1), row.Integer(2), now_);
          return absl::OkStatus();
        }));
    return cluster_.Insert("horizons", horizons);
  }

  sqlite::Connection& source_;
  Cluster& cluster_;
  Progress on_progress_;
  const int64_t now_ = absl::GetCurrentTimeNanos();
  Rows rows_;
  absl::flat_hash_map<int64_t, uint64_t> series_;  // By SQLite's id.
};

absl::Status CheckNothingHasExpired(Cluster& cluster) {
  FRAMETAP_ASSIGN(const Horizons horizons, Reaper(cluster).ReadHorizons());
  if (horizons.Of(kClosed) == 0 && horizons.Of(kAllData) == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "a collector has begun to sum up this database's old data, so older data cannot be added."
      " Copy into a new database, before any collector uses it");
}

}  // namespace
}  // namespace frametap::clickhouse

namespace frametap {

absl::Status CopyToClickHouse(const std::string& path, const clickhouse::Address& address,
                              clickhouse::Progress on_progress) {
  FRAMETAP_TRY(OpenSqliteStore(path).status());  // Checks the file, and upgrades it.
  FRAMETAP_ASSIGN(const auto source, sqlite::Connection::Open(path));
  FRAMETAP_ASSIGN(const auto cluster, clickhouse::OpenDatabase(address));
  FRAMETAP_TRY(clickhouse::CheckNothingHasExpired(*cluster));
  FRAMETAP_TRY(
      source->Read([&] { return clickhouse::Copier(*source, *cluster, on_progress).Run(); }));
  return clickhouse::CheckNothingHasExpired(*cluster);
}

}  // namespace frametap
