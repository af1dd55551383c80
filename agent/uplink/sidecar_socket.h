#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "proto/host/descriptor.h"

namespace frametap::uplink {

// Listens at `path` for this user and the file's group, in place of a sidecar that has gone. No
// other thread may be making files.
absl::StatusOr<Descriptor> ListenAsSidecar(const std::string& path);

}  // namespace frametap::uplink
