#include "server/store/runs.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "proto/wire/status.h"
#include "server/store/records.h"

namespace frametap {
namespace {

// A run ends once it is this large, which bounds what reading one snapshot costs.
constexpr size_t kRunBytes = size_t{256} << 10;

}  // namespace

absl::Status SplitIntoRuns(const v1::Batch& batch, Admission admit,
                           absl::FunctionRef<absl::Status(const SnapshotRun&)> keep) {
  if (batch.snapshots().empty()) return absl::OkStatus();
  SnapshotRun run{.first = {.batch_key = BatchKey(batch.process().agent_id(), batch.sequence())}};
  *run.batch.mutable_process() = batch.process();
  run.batch.set_sequence(batch.sequence());
  size_t bytes = 0;
  const auto flush = [&] {
    if (run.batch.snapshots().empty()) return absl::OkStatus();
    absl::Status status = keep(run);
    run.batch.clear_snapshots();
    run.earliest_ns = kEndOfTime;
    run.latest_ns = 0;
    bytes = 0;
    return status;
  };
  for (int position = 0; position < batch.snapshots_size(); ++position) {
    const v1::Snapshot& snapshot = batch.snapshots(position);
    FRAMETAP_ASSIGN(const bool admitted, admit(snapshot.probe_id()));
    if (admitted) {
      if (run.batch.snapshots().empty()) run.first.index = position;
      *run.batch.add_snapshots() = snapshot;
      run.earliest_ns = std::min(run.earliest_ns, EndOf(snapshot));
      run.latest_ns = std::max(run.latest_ns, EndOf(snapshot));
      bytes += snapshot.ByteSizeLong();
    }
    // A run has no holes, so that ids do not depend on what was left out.
    if (!admitted || bytes >= kRunBytes) FRAMETAP_TRY(flush());
  }
  return flush();
}

v1::Batch KindsOf(const v1::Batch& run) {
  v1::Batch kinds;
  absl::flat_hash_set<std::tuple<uint64_t, uint32_t, v1::Trigger, uint64_t>> seen;
  for (const v1::Snapshot& each : run.snapshots()) {
    if (!seen.emplace(each.function_id(), each.line(), each.trigger(), each.probe_id()).second) {
      continue;
    }
    v1::Snapshot& kind = *kinds.add_snapshots();
    kind.set_function_id(each.function_id());
    kind.set_line(each.line());
    kind.set_trigger(each.trigger());
    kind.set_probe_id(each.probe_id());
  }
  return kinds;
}

absl::StatusOr<bool> VisitInRun(SnapshotId id, uint32_t position, std::string_view packed,
                                Store::Visitor<StoredSnapshot> visit) {
  v1::Batch run;
  FRAMETAP_TRY(Unpack(packed, run));
  const int64_t offset = int64_t{id.index} - position;
  if (offset < 0 || offset >= run.snapshots_size()) return true;
  return visit({id, run.process(), run.snapshots(static_cast<int>(offset))});
}

absl::StatusOr<bool> VisitHits(const v1::Batch& run, SnapshotId first, uint64_t probe_id,
                               uint64_t skip, uint64_t& hit, Store::Visitor<StoredSnapshot> visit) {
  SnapshotId id = first;
  for (const v1::Snapshot& snapshot : run.snapshots()) {
    if (snapshot.probe_id() == probe_id && ++hit > skip) {
      FRAMETAP_ASSIGN(const bool more, visit({id, run.process(), snapshot}));
      if (!more) return false;
    }
    ++id.index;
  }
  return true;
}

bool RunMerger::Waiting::operator<(const Waiting& other) const {
  return std::tie(end_ns, id.batch_key, id.index) <
         std::tie(other.end_ns, other.id.batch_key, other.id.index);
}

absl::Status RunMerger::Add(SnapshotId first, std::string_view packed) {
  const auto run = std::make_shared<v1::Batch>();
  FRAMETAP_TRY(Unpack(packed, *run));
  SnapshotId id = first;
  for (const v1::Snapshot& snapshot : run->snapshots()) {
    FRAMETAP_ASSIGN(const bool wanted, wanted_(snapshot));
    const int64_t end = EndOf(snapshot);
    if (wanted && end >= filter_.since_unix_ns && end < filter_.until_unix_ns) {
      waiting_.push({end, id, run, &snapshot});
    }
    ++id.index;
  }
  return absl::OkStatus();
}

absl::Status RunMerger::VisitAfter(int64_t unix_ns) {
  for (; more_ && !waiting_.empty() && waiting_.top().end_ns > unix_ns; waiting_.pop()) {
    const Waiting& next = waiting_.top();
    FRAMETAP_ASSIGN(more_, visit_({next.id, next.run->process(), *next.snapshot}));
  }
  return absl::OkStatus();
}

}  // namespace frametap
