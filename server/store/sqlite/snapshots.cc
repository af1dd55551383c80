#include "server/store/sqlite/snapshots.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <queue>
#include <tuple>

#include "server/store/sqlite/schema.h"

namespace frametap::sqlite {
namespace {

// A run ends once it is this large, which bounds what reading one snapshot costs.
constexpr size_t kRunBytes = size_t{256} << 10;

int64_t EndOf(const v1::Snapshot& snapshot) {
  return snapshot.start_unix_ns() + static_cast<int64_t>(snapshot.duration_ns());
}

absl::Status InsertRun(Connection& connection, const v1::Batch& run, int64_t series, int position) {
  int64_t earliest = kEndOfTime;
  int64_t latest = 0;
  v1::FunctionTable functions;
  for (const v1::Snapshot& snapshot : run.snapshots()) {
    earliest = std::min(earliest, EndOf(snapshot));
    latest = std::max(latest, EndOf(snapshot));
    if (std::count(functions.ids().begin(), functions.ids().end(), snapshot.function_id()) == 0) {
      functions.add_ids(snapshot.function_id());
    }
  }
  return connection.Run(
      "INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", run.process().service(),
      series, BatchKey(run.process().agent_id(), run.sequence()), position, earliest, latest,
      Blob{functions.SerializeAsString()}, Blob{Pack(run, Texture::kRepetitive)});
}

// Turns runs, which come latest first and may overlap in time, into snapshots in that order.
class SnapshotScan {
 public:
  SnapshotScan(Connection& connection, const Filter& filter, Store::Visitor<uint64_t> wanted,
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
    std::string function_ids;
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
        "SELECT latest_ns, id, series, function_ids FROM snapshots WHERE service = ?1"
        " AND latest_ns BETWEEN ?2 AND ?4 AND earliest_ns < ?3 AND (latest_ns < ?4 OR id < ?5)"
        " ORDER BY latest_ns DESC, id DESC LIMIT 256",
        keep, filter_.service, filter_.since_unix_ns, filter_.until_unix_ns, last.latest_ns,
        last.id));
    return page;
  }

  absl::Status Consider(const RunHead& head) {
    v1::FunctionTable functions;
    FRAMETAP_TRY(Parse(head.function_ids, functions));
    for (const uint64_t function_id : functions.ids()) {
      FRAMETAP_ASSIGN(const bool wanted, wanted_(function_id));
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
      FRAMETAP_ASSIGN(const bool wanted, wanted_(snapshot.function_id()));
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
  Store::Visitor<uint64_t> wanted_;
  Store::Visitor<StoredSnapshot> visit_;
  std::priority_queue<Waiting> waiting_;
  bool more_ = true;
};

}  // namespace

absl::Status InsertSnapshots(Connection& connection, const v1::Batch& batch, int64_t series) {
  for (int next = 0; next < batch.snapshots_size();) {
    const int position = next;
    v1::Batch run;
    *run.mutable_process() = batch.process();
    run.set_sequence(batch.sequence());
    for (size_t bytes = 0; next < batch.snapshots_size() && bytes < kRunBytes; ++next) {
      *run.add_snapshots() = batch.snapshots(next);
      bytes += batch.snapshots(next).ByteSizeLong();
    }
    FRAMETAP_TRY(InsertRun(connection, run, series, position));
  }
  return absl::OkStatus();
}

absl::Status ScanSnapshots(Connection& connection, const Filter& filter,
                           Store::Visitor<uint64_t> wanted, Store::Visitor<StoredSnapshot> visit) {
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

}  // namespace frametap::sqlite
