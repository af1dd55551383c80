#pragma once

#include "absl/status/statusor.h"
#include "frametap/v1/control.pb.h"

namespace frametap {

// A new probe, with an id and with the defaults filled in. INVALID_ARGUMENT says what is wrong
// with the request, and where.
absl::StatusOr<v1::ProbeInfo> NewProbe(const v1::AddProbeRequest& request);

}  // namespace frametap
