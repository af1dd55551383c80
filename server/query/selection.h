// What every answer starts and ends with: which data it is about, and how far it can be trusted.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frametap/v1/selection.pb.h"
#include "server/store/store.h"

namespace frametap {

// Checks the times and fills in their defaults.
absl::StatusOr<Filter> ToFilter(const v1::Selection& selection);
// The same, for a service that the store must know.
absl::StatusOr<Filter> ToServiceFilter(Store& store, const v1::Selection& selection);

// NOT_FOUND: `problem`, and then the names near `name`, or `advice` if there are none.
absl::Status UnknownName(std::string_view problem, std::string_view name,
                         std::span<const std::string> known, std::string_view advice);

v1::ProcessState StateOf(const Agent& agent);

// The processes that lived during the range, each as its latest agent.
absl::StatusOr<std::vector<Agent>> ReadProcesses(Store& store, const Filter& filter);

// Which losses bear on an answer.
enum class Subject { kCalls, kSnapshots, kErrors, kErrorSnapshots, kCrashes };

// Adds a gap to the one of `sums` that has its reason.
void AddGap(const v1::Gap& gap, google::protobuf::RepeatedPtrField<v1::Gap>& sums);
absl::Status ScanGapsOf(Store& store, const Filter& filter, Subject subject,
                        Store::Visitor<uint64_t, v1::Gap> visit);

void DropRateLimits(v1::Quality& quality);

// The gaps and silent processes.
absl::StatusOr<v1::Quality> Assess(Store& store, const Filter& filter, Subject subject,
                                   Interrupt interrupt);

}  // namespace frametap
