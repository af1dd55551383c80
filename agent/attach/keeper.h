// An attached agent does not start its uplink, as others do. The uplink runs here, as the user who
// attached and with their files and network, so the target needs no access to the collector. The
// keeper is the small process that starts it, and starts another if it is killed.
#pragma once

#include "proto/model/options.h"

namespace frametap::attach {

inline constexpr const char* kKeepAction = "keep";

// Runs `uplink` whenever an agent knocks at the socket in kPassedDescriptor. Returns when an uplink
// has finished, the socket has been shut down, or no agent has come for a while.
void KeepUplink(const Strings& uplink);

}  // namespace frametap::attach
