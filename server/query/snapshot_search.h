// Chooses stored snapshots, as a ListSnapshotsRequest says.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>

#include "frametap/v1/snapshot_query.pb.h"
#include "proto/model/condition.h"
#include "proto/model/target.h"
#include "server/query/function_directory.h"

namespace frametap {

// A snapshot's lists of values, in the order in which a condition looks for a name.
std::array<std::string_view, 5> ListsOf(const v1::Snapshot& snapshot);

// Absent for a snapshot that is not of a whole call.
std::optional<uint64_t> DurationOf(const v1::Snapshot& snapshot);

// Decides, once for each line of a function, whether a target names it.
class TargetMatcher {
 public:
  explicit TargetMatcher(FunctionDirectory& functions) : functions_(functions) {}

  // With no text, everything matches.
  absl::Status Parse(const std::string& text);
  bool is_line() const { return target_ && target_->line() != 0; }

  absl::StatusOr<bool> Matches(const v1::Snapshot& snapshot);

  // Fails if there were snapshots, and the target named none of them.
  absl::Status Conclude() const;

 private:
  FunctionDirectory& functions_;
  std::string text_;
  std::optional<Target> target_;
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, bool> verdicts_;
  std::set<std::string> names_;
  bool any_matched_ = false;
};

// The names that snapshots have, for when a name finds nothing.
class KnownNames {
 public:
  void Note(const v1::Snapshot& snapshot);
  // Says that none has it, with near names. Empty if one has it, or may.
  std::string HintFor(const std::string& name) const;

 private:
  std::set<std::string> names_;
};

// Judges a condition on stored values, in which what was cut or redacted is unknown.
class Where {
 public:
  // With no text, everything passes.
  absl::Status Parse(const std::string& text);
  const Condition& condition() const { return *condition_; }

  Verdict Judge(const v1::Snapshot& snapshot);

  uint64_t unjudged() const { return unjudged_; }
  // As in SnapshotsSummary.
  std::string Hint() const;

 private:
  std::optional<Condition> condition_;
  uint64_t unjudged_ = 0;
  bool any_passed_ = false;
  KnownNames names_;
};

// Visits the request's snapshots that end before `until_unix_ns`, latest first, whatever its limit
// and page token.
absl::StatusOr<v1::SnapshotsSummary> SearchSnapshots(
    Store& store, const v1::ListSnapshotsRequest& request, int64_t until_unix_ns,
    FunctionDirectory& functions, Interrupt interrupt, Store::Visitor<StoredSnapshot> visit);

// Visits the one snapshot with an id as a user gave it.
absl::Status WithSnapshot(Store& store, const std::string& id,
                          absl::FunctionRef<absl::Status(const StoredSnapshot&)> visit);

}  // namespace frametap
