#include "server/store/clickhouse/snapshots.h"

#include "absl/strings/str_format.h"
#include "server/store/clickhouse/bodies.h"
#include "server/store/clickhouse/rows.h"
#include "server/store/clickhouse/sql.h"

namespace frametap::clickhouse {
namespace {

constexpr size_t kRunsPerPage = 16384;

// Literals for the kinds of snapshot in the range that are wanted.
absl::StatusOr<std::vector<std::string>> WantedKinds(Cluster& cluster, const Filter& filter,
                                                     Store::Visitor<v1::Snapshot> wanted) {
  std::vector<std::string> literals;
  const auto consider = [&](std::string_view bytes) {
    v1::Snapshot kind;
    FRAMETAP_TRY(Parse(bytes, kind));
    FRAMETAP_ASSIGN(const bool is_wanted, wanted(kind));
    if (is_wanted) literals.push_back(Quote(bytes));
    return absl::OkStatus();
  };
  FRAMETAP_TRY(cluster.Each(
      "SELECT DISTINCT arrayJoin(kinds) FROM snapshots WHERE " + Overlaps(filter), consider));
  return literals;
}

// Follows the pointers that `rest` chooses. `index` is an expression for the snapshot's.
absl::Status Follow(Cluster& cluster, Pointer kind, uint64_t topic, const std::string& index,
                    const std::string& rest, Store::Visitor<StoredSnapshot> visit) {
  const auto follow = [&](std::string_view service, int64_t time_ns, uint64_t agent,
                          uint64_t sequence, uint64_t position, uint64_t wanted) {
    const Head head{time_ns, agent, sequence, position};
    const SnapshotId id{BatchKey(agent, sequence), static_cast<uint32_t>(wanted)};
    return VisitBodies(cluster, "snapshots", service, {&head, 1},
                       [&](const Head& /*head*/, std::string_view body) {
                         return VisitInRun(id, position, body, visit);
                       });
  };
  return cluster.Each(absl::StrFormat("SELECT service, time_ns, agent, sequence, position, %s"
                                      " FROM pointers WHERE kind = %d AND topic = %d AND %s",
                                      index, static_cast<int>(kind), topic, rest),
                      follow);
}

}  // namespace

absl::Status ScanSnapshots(Cluster& cluster, const Filter& filter,
                           Store::Visitor<v1::Snapshot> wanted,
                           Store::Visitor<StoredSnapshot> visit) {
  FRAMETAP_ASSIGN(const std::vector<std::string> kinds, WantedKinds(cluster, filter, wanted));
  if (kinds.empty()) return absl::OkStatus();
  const std::string condition = absl::StrFormat("%s AND arrayExists(each -> each IN %s, kinds)",
                                                Overlaps(filter), ListOf(kinds));
  RunMerger runs(filter, wanted, visit);
  const auto add = [&runs](const Head& head, std::string_view body) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(runs.VisitAfter(head.time_ns));
    FRAMETAP_TRY(runs.Add(
        {BatchKey(head.agent, head.sequence), static_cast<uint32_t>(head.position)}, body));
    return runs.wants_more();
  };
  for (std::string before;;) {
    FRAMETAP_ASSIGN(
        const std::vector<Head> page,
        ReadHeads(cluster, "snapshots", condition + before,
                  absl::StrCat("time_ns DESC, agent, sequence, position LIMIT ", kRunsPerPage)));
    FRAMETAP_ASSIGN(const bool more, VisitBodies(cluster, "snapshots", filter.service, page, add));
    if (!more || page.size() < kRunsPerPage) return runs.VisitAfter(-1);
    before = absl::StrFormat(
        " AND time_ns <= %1$d AND (time_ns < %1$d OR (agent, sequence, position) > %2$s)",
        page.back().time_ns, ListOf(page.back().Name()));
  }
}

absl::Status FindSnapshot(Cluster& cluster, SnapshotId id, Store::Visitor<StoredSnapshot> visit) {
  return Follow(
      cluster, Pointer::kBatch, id.batch_key, absl::StrCat("toUInt64(", id.index, ")"),
      absl::StrCat("position <= ", id.index, " ORDER BY position DESC LIMIT 1 BY agent, sequence"),
      visit);
}

absl::Status FindErrorExample(Cluster& cluster, const Filter& filter, const v1::ErrorCount& error,
                              Store::Visitor<StoredSnapshot> visit) {
  const v1::StackFrame& origin = error.origin();
  return Follow(cluster, Pointer::kError,
                ErrorTopic(filter.service, origin.function_id(), origin.line(), error.type()),
                "number",
                absl::StrFormat("%1$s AND time_ns >= %2$d AND stamp >= %2$d AND stamp < %3$d"
                                " ORDER BY stamp DESC LIMIT 1",
                                OfSeries(filter), filter.since_unix_ns, filter.until_unix_ns),
                visit);
}

}  // namespace frametap::clickhouse
