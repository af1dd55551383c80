#include "server/store/sqlite/snapshots.h"

#include <limits>
#include <memory>
#include <queue>
#include <tuple>

#include "server/store/sqlite/schema.h"
#include "server/store/sqlite/snapshot_runs.h"

namespace frametap::sqlite {
namespace {

// Turns runs, which come latest first and may overlap in time, into snapshots in that order.
class SnapshotScan {
 public:
  SnapshotScan(Connection& connection, const Filter& filter, Store::Visitor<v1::Snapshot> wanted,
               Store::Visitor<StoredSnapshot> visit)
      : connection_(connection), filter_(filter), wanted_(wanted), visit_(visit) {}

  absl::Status Run() {
    FRAMETAP_ASSIGN(const SeriesSet series, MatchingSeries(connection_, filter_));
    for (RunHead last; more_;) {
      FRAMETAP_ASSIGN(const std::vector<RunHead> page, PageAfter(last));
      if (page.empty()) break;
      for (const RunHead& head : page) {
        FRAMETAP_TRY(VisitAfter(head.latest_ns));
        if (more_ && series.contains(head.series)) FRAMETAP_TRY(Consider(head));
      }
      last = page.back();
    }
    return VisitAfter(-1);
  }

 private:
  struct RunHead {
    int64_t latest_ns = std::numeric_limits<int64_t>::max();
    int64_t id = 0;
    int64_t series = 0;
    std::string kinds;
  };

  struct Waiting {
    int64_t end_ns;
    SnapshotId id;
    std::shared_ptr<const v1::Batch> run;
    const v1::Snapshot* snapshot;

    bool operator<(const Waiting& other) const {
      return std::tie(end_ns, id.batch_key, id.index) <
             std::tie(other.end_ns, other.id.batch_key, other.id.index);
    }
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
    const auto run = std::make_shared<v1::Batch>();
    FRAMETAP_TRY(Unpack(row.Bytes(2), *run));
    SnapshotId id{.batch_key = row.Unsigned(0), .index = static_cast<uint32_t>(row.Integer(1))};
    for (const v1::Snapshot& snapshot : run->snapshots()) {
      FRAMETAP_ASSIGN(const bool wanted, wanted_(snapshot));
      const int64_t end = EndOf(snapshot);
      if (wanted && end >= filter_.since_unix_ns && end < filter_.until_unix_ns) {
        waiting_.push({end, id, run, &snapshot});
      }
      ++id.index;
    }
    return true;
  }

  absl::Status VisitAfter(int64_t unix_ns) {
    for (; more_ && !waiting_.empty() && waiting_.top().end_ns > unix_ns; waiting_.pop()) {
      const Waiting& next = waiting_.top();
      FRAMETAP_ASSIGN(more_, visit_({next.id, next.run->process(), *next.snapshot}));
    }
    return absl::OkStatus();
  }

  Connection& connection_;
  const Filter& filter_;
  Store::Visitor<v1::Snapshot> wanted_;
  Store::Visitor<StoredSnapshot> visit_;
  std::priority_queue<Waiting> waiting_;
  bool more_ = true;
};

}  // namespace

absl::Status ScanSnapshots(Connection& connection, const Filter& filter,
                           Store::Visitor<v1::Snapshot> wanted,
                           Store::Visitor<StoredSnapshot> visit) {
  return SnapshotScan(connection, filter, wanted, visit).Run();
}

absl::Status FindSnapshot(Connection& connection, SnapshotId id,
                          Store::Visitor<StoredSnapshot> visit) {
  const auto search = [&](const Row& row) -> absl::StatusOr<bool> {
    v1::Batch run;
    FRAMETAP_TRY(Unpack(row.Bytes(1), run));
    const int64_t offset = id.index - row.Integer(0);
    if (offset >= run.snapshots_size()) return true;
    return visit({id, run.process(), run.snapshots(static_cast<int>(offset))});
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
    for (const v1::Snapshot& snapshot : run.snapshots()) {
      if (snapshot.probe_id() == probe_id && ++hit > skip) {
        FRAMETAP_ASSIGN(const bool more, visit({id, run.process(), snapshot}));
        if (!more) return absl::OkStatus();
      }
      ++id.index;
    }
    if (hit <= skip) return absl::OkStatus();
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
