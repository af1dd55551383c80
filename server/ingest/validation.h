// The checks that stand between the network and the store. Whatever passes them can be merged and
// shown with no further check.
#pragma once

#include "absl/status/status.h"
#include "frametap/v1/ingest.pb.h"

namespace frametap {

// Removes from `request` what must not be stored: each bad function, and the batch if it or a
// function is bad. Returns the first fault, or OK.
absl::Status Screen(v1::ConnectRequest& request);

}  // namespace frametap
