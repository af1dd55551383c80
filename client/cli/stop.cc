#include "client/cli/arguments.h"
#include "client/cli/text.h"
#include "proto/wire/local_collector.h"
#include "proto/wire/status.h"

namespace frametap::cli {

absl::Status Stop(const Arguments& /*arguments*/) {
  FRAMETAP_ASSIGN(const bool was_running, StopLocalCollector());
  Print(was_running ? "Stopped the local collector.\n" : "No local collector is running.\n");
  return absl::OkStatus();
}

}  // namespace frametap::cli
