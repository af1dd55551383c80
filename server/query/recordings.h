#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "frametap/v1/control.pb.h"
#include "server/store/store.h"

namespace frametap {

absl::Status SaveRecording(Store& store, const v1::Recording& recording);

// Latest first.
absl::StatusOr<std::vector<v1::Recording>> ListRecordings(Store& store, const std::string& service);
// One of a service's recordings, or the latest if `id` is zero.
absl::StatusOr<v1::Recording> FindRecording(Store& store, const std::string& service, uint64_t id);

// Brings each process's events, bytes and state up to date with what has arrived.
absl::Status UpdateProgress(Store& store, v1::Recording& recording);
// The same for its gaps.
absl::Status UpdateGaps(Store& store, v1::Recording& recording);
// Does both, and adds the gaps to `quality`. Returns how many processes are not complete.
absl::StatusOr<uint32_t> AssessRecording(Store& store, v1::Recording& recording,
                                         v1::Quality& quality);

// Whether all that the process recorded has arrived.
bool IsComplete(const v1::RecordedProcess& process);

}  // namespace frametap
