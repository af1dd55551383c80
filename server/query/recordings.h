#pragma once

#include <cstdint>
#include <string>

#include "frametap/v1/control.pb.h"
#include "server/store/store.h"

namespace frametap {

absl::Status SaveRecording(Store& store, const v1::Recording& recording);

// One of a service's recordings, or the latest if `id` is zero.
absl::StatusOr<v1::Recording> FindRecording(Store& store, const std::string& service, uint64_t id);

// Brings each process's events, bytes and state up to date with what has arrived.
absl::Status UpdateProgress(Store& store, v1::Recording& recording);
// The same for its gaps.
absl::Status UpdateGaps(Store& store, v1::Recording& recording);

// Whether all that the process recorded has arrived.
bool IsComplete(const v1::RecordedProcess& process);

}  // namespace frametap
