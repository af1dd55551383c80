// Finds what sets one group of calls apart from another. docs/explain.md gives the method.
#pragma once

#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "frametap/v1/explain.pb.h"
#include "proto/model/path_pattern.h"
#include "server/query/explain/call_sample.h"

namespace frametap::explain {

// With fewer calls in a group, finding nothing does not mean that there is nothing.
inline constexpr size_t kFewestToAcquit = 10;

// Gives the verdict, at most `limit` findings, and what was compared. The groups were chosen by
// the `given` paths, which so are no finding.
absl::StatusOr<v1::Explanation> Compare(const CallSample& chosen, const CallSample& others,
                                        std::span<const PathPattern> given, size_t limit,
                                        absl::FunctionRef<absl::Status()> interrupt);

}  // namespace frametap::explain
