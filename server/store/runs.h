// Snapshots are stored in runs: stretches of one batch's, which compress far better together.
#pragma once

#include <cstdint>
#include <memory>
#include <queue>
#include <string>
#include <vector>

#include "server/store/store.h"

namespace frametap {

struct SnapshotRun {
  SnapshotId first;
  v1::Batch batch;  // With the process, the sequence and these snapshots alone.
  int64_t earliest_ns = kEndOfTime;
  int64_t latest_ns = 0;
};

// Whether to store the next snapshot of this probe.
using Admission = absl::FunctionRef<absl::StatusOr<bool>(uint64_t probe_id)>;

// Asks `admit` about each snapshot in turn, and gives `keep` each run as soon as it is whole.
absl::Status SplitIntoRuns(const v1::Batch& batch, Admission admit,
                           absl::FunctionRef<absl::Status(const SnapshotRun&)> keep);

// One bare snapshot for each kind in the run, so that a scan can pass over it unread.
v1::Batch KindsOf(const v1::Batch& run);

// Visits the snapshot with this id, if it is in the run that starts at `position`.
absl::StatusOr<bool> VisitInRun(SnapshotId id, uint32_t position, std::string_view packed,
                                Store::Visitor<StoredSnapshot> visit);

// Visits a probe's hits in a run, of which `hit` came before, but for those up to `skip`. Counts
// them all in `hit`. Gives whether more are wanted.
absl::StatusOr<bool> VisitHits(const v1::Batch& run, SnapshotId first, uint64_t probe_id,
                               uint64_t skip, uint64_t& hit, Store::Visitor<StoredSnapshot> visit);

// Turns runs, which come latest first and may overlap in time, into snapshots in that order.
class RunMerger {
 public:
  RunMerger(const Filter& filter, Store::Visitor<v1::Snapshot> wanted,
            Store::Visitor<StoredSnapshot> visit)
      : filter_(filter), wanted_(wanted), visit_(visit) {}

  absl::Status Add(SnapshotId first, std::string_view packed);
  // Call it once every run with a snapshot later than `unix_ns` has been added.
  absl::Status VisitAfter(int64_t unix_ns);
  bool wants_more() const { return more_; }

 private:
  struct Waiting {
    int64_t end_ns;
    SnapshotId id;
    std::shared_ptr<const v1::Batch> run;
    const v1::Snapshot* snapshot;

    bool operator<(const Waiting& other) const;
  };

  const Filter& filter_;
  Store::Visitor<v1::Snapshot> wanted_;
  Store::Visitor<StoredSnapshot> visit_;
  std::priority_queue<Waiting> waiting_;
  bool more_ = true;
};

}  // namespace frametap
