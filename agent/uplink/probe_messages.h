// Probes and their statuses, between the wire and the shared memory.
#pragma once

#include <string>
#include <string_view>

#include "frametap/v1/ingest.pb.h"

namespace frametap::uplink {

// For the mailbox.
std::string MailOf(const v1::SetProbes& command);

// Puts the body of a kProbeReport in `status`. False if it is malformed. Sets `urgent` if it is.
bool ReadProbeReport(std::string_view body, v1::ProcessStatus& status, bool& urgent);

}  // namespace frametap::uplink
