#pragma once

#include <string>
#include <vector>

#include "frametap/v1/control.pb.h"
#include "frametap/v1/explain.pb.h"
#include "proto/model/path_pattern.h"
#include "server/query/explain/call_sample.h"
#include "server/query/snapshot_search.h"

namespace frametap::explain {

// Keeps the terms of a probe that chooses among calls, since its snapshots outlive it and are no
// fair sample of all.
absl::Status RememberCondition(Store& store, const v1::ProbeInfo& info);

// Sorts one function's snapshots into the chosen calls and the others. Not thread-safe.
class CallGroups {
 public:
  // Which stored snapshots to take.
  enum class Sources : uint8_t {
    kFair,  // Those that chance alone chose, within each group.
    kAny,
  };

  // The request must outlive it.
  CallGroups(Store& store, const v1::ExplainRequest& request)
      : store_(store), request_(request), functions_(store), matcher_(functions_) {}

  // Checks the request. Call it first.
  absl::Status Start();

  absl::Status AddStored(const Filter& filter, Sources sources, Interrupt interrupt);
  // As TargetMatcher::Conclude.
  absl::Status CheckTarget() const { return matcher_.Conclude(); }

  // A probe that keeps the rarer group whole, and enough of the other.
  v1::Probe NextProbe() const;
  absl::Status Add(const StoredSnapshot& stored, const v1::Probe& source);

  size_t chosen() const { return chosen_.size(); }
  size_t others() const { return others_.size(); }
  // Whether AddStored has passed over any.
  bool skipped_any() const { return !conditions_.empty(); }

  // Leaves out `probe_id` and `quality`.
  absl::StatusOr<v1::Explanation> Explain(Interrupt interrupt) const;

 private:
  bool IsFair(const v1::Probe& source) const;
  std::string Negation() const { return "not (" + condition_ + ")"; }

  Store& store_;
  const v1::ExplainRequest& request_;
  FunctionDirectory functions_;
  TargetMatcher matcher_;
  std::string condition_;
  Where where_;
  std::vector<PathPattern> given_;
  bool needs_outcome_ = false;

  CallSample chosen_;
  CallSample others_;
  uint64_t unfinished_ = 0;
  uint64_t function_id_ = 0;
  std::set<std::string> conditions_;  // Of the sources that are not fair.
  bool took_unfair_ = false;
};

}  // namespace frametap::explain
