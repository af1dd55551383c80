// How a process ended, as `ps` and `crashes` print it.
#pragma once

#include <string>

#include "client/cli/text.h"
#include "frametap/v1/process.pb.h"

namespace frametap::cli {

// Such as `exited 0`, `SIGSEGV` or `out of memory`.
std::string EndText(const v1::ProcessEnd& end);

// Adds `end`, `signal`, `exit_code` and `end_detail`, each null where it does not apply.
void AddEnd(const v1::ProcessEnd& end, JsonObject& row);

}  // namespace frametap::cli
