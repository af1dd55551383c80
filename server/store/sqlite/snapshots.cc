#include "server/store/sqlite/snapshots.h"

#include <limits>

#include "server/store/runs.h"
#include "server/store/sqlite/schema.h"

namespace frametap::sqlite {
namespace {

class SnapshotScan {
 public:
  SnapshotScan(Connection& connection, const Filter& filter, Store::Visitor<v1::Snapshot> wanted,
               Store::Visitor<StoredSnapshot> visit)
      : connection_(connection), filter_(filter), wanted_(wanted), runs_(filter, wanted, visit) {}

  absl::Status Run() {
    FRAMETAP_ASSIGN(const SeriesSet series, MatchingSeries(connection_, filter_));
    for (RunHead last; runs_.wants_more();) {
      FRAMETAP_ASSIGN(const std::vector<RunHead> page, PageAfter(last));
      if (page.empty()) break;
      for (const RunHead& head : page) {
        FRAMETAP_TRY(runs_.VisitAfter(head.latest_ns));
        if (runs_.wants_more() && series.contains(head.series)) FRAMETAP_TRY(Consider(head));
      }
      last = page.back();
    }
    return runs_.VisitAfter(-1);
  }

 private:
  struct RunHead {
    int64_t latest_ns = std::numeric_limits<int64_t>::max();
    int64_t id = 0;
    int64_t series = 0;
    std::string kinds;
  };

  // No statement is open during a visit, so a slow client does not make the WAL grow.
  absl::StatusOr<std::vector<RunHead>> PageAfter(const RunHead& last) {
    std::vector<RunHead> page;
    const auto keep = [&page](const Row& row) {
      page.push_back({row.Integer(0), row.Integer(1), row.Integer(2), std::string(row.Bytes(3))});
      return true;
    };
    FRAMETAP_TRY(connection_.Each(
        "SELECT latest_ns, id, series, kinds FROM snapshots WHERE service = ?1"
        " AND latest_ns BETWEEN ?2 AND ?4 AND earliest_ns < ?3 AND (latest_ns < ?4 OR id < ?5)"
        " ORDER BY latest_ns DESC, id DESC LIMIT 256",
        keep, filter_.service, filter_.since_unix_ns, filter_.until_unix_ns, last.latest_ns,
        last.id));
    return page;
  }

  absl::Status Consider(const RunHead& head) {
    v1::Batch kinds;
    FRAMETAP_TRY(Parse(head.kinds, kinds));
    for (const v1::Snapshot& kind : kinds.snapshots()) {
      FRAMETAP_ASSIGN(const bool wanted, wanted_(kind));
      if (!wanted) continue;
      return connection_.Each(
          "SELECT batch_key, position, batch FROM snapshots WHERE id = ?",
          [this](const Row& run) { return Load(run); }, head.id);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Load(const Row& row) {
    FRAMETAP_TRY(runs_.Add({row.Unsigned(0), static_cast<uint32_t>(row.Integer(1))}, row.Bytes(2)));
    return true;
  }

  Connection& connection_;
  const Filter& filter_;
  Store::Visitor<v1::Snapshot> wanted_;
  RunMerger runs_;
};

}  // namespace

absl::Status ScanSnapshots(Connection& connection, const Filter& filter,
                           Store::Visitor<v1::Snapshot> wanted,
                           Store::Visitor<StoredSnapshot> visit) {
  return SnapshotScan(connection, filter, wanted, visit).Run();
}

absl::Status FindSnapshot(Connection& connection, SnapshotId id,
                          Store::Visitor<StoredSnapshot> visit) {
  const auto search = [&](const Row& row) {
    return VisitInRun(id, row.Unsigned(0), row.Bytes(1), visit);
  };
  return connection.Each(
      "SELECT position, batch FROM snapshots WHERE batch_key = ? AND position <= ?", search,
      id.batch_key, id.index);
}

absl::Status ScanHits(Connection& connection, uint64_t probe_id, uint64_t skip,
                      Store::Visitor<StoredSnapshot> visit) {
  // A run at a time, so that no statement is open during a visit.
  while (true) {
    v1::Batch run;
    SnapshotId id;
    uint64_t hit = 0;
    const auto load = [&](const Row& row) -> absl::StatusOr<bool> {
      hit = row.Unsigned(0);
      id = {.batch_key = row.Unsigned(1), .index = static_cast<uint32_t>(row.Integer(2))};
      FRAMETAP_TRY(Unpack(row.Bytes(3), run));
      return false;
    };
    FRAMETAP_TRY(connection.Each(
        "SELECT last_hit - hits, batch_key, position, batch FROM hit_runs JOIN snapshots"
        " ON id = run WHERE probe = ? AND last_hit > ? ORDER BY last_hit",
        load, probe_id, skip));
    FRAMETAP_ASSIGN(const bool more, VisitHits(run, id, probe_id, skip, hit, visit));
    if (!more || hit <= skip) return absl::OkStatus();
    skip = hit;
  }
}

absl::Status FindErrorExample(Connection& connection, const Filter& filter,
                              const v1::ErrorCount& error, Store::Visitor<StoredSnapshot> visit) {
  FRAMETAP_ASSIGN(const SeriesSet series, MatchingSeries(connection, filter));
  const auto consider = [&](const Row& row) -> absl::StatusOr<bool> {
    if (!series.contains(row.Integer(0))) return true;
    const SnapshotId id{row.Unsigned(1), static_cast<uint32_t>(row.Integer(2))};
    FRAMETAP_TRY(FindSnapshot(connection, id, visit));
    return false;
  };
  return connection.Each(
      "SELECT series, batch_key, position FROM error_examples WHERE service = ? AND function = ?"
      " AND line = ? AND type = ? AND end_ns >= ? AND end_ns < ? ORDER BY end_ns DESC",
      consider, filter.service, error.origin().function_id(), error.origin().line(), error.type(),
      filter.since_unix_ns, filter.until_unix_ns);
}

}  // namespace frametap::sqlite
