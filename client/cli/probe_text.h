// What the commands say about a probe.
#pragma once

#include <string>

#include "client/cli/text.h"
#include "frametap/v1/control.pb.h"

namespace frametap::cli {

// `armed`, `not_loaded` and so on; for a probe that has ended, why it did.
std::string ProbeStateText(const v1::ProbeInfo& info, const v1::ProbeStatus& status);

// The fields that are the same in every process.
JsonObject ProbeJson(const v1::ProbeInfo& info);

// Its hits, the calls that it examined, and why those made no more.
std::string TallyText(const v1::ProbeInfo& info);
// For a probe that has ended: why, and the tally.
std::string EndText(const v1::ProbeInfo& info);

}  // namespace frametap::cli
