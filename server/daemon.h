#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace frametap {

struct DaemonOptions {
  std::string store;                // Empty for the home's.
  std::vector<std::string> listen;  // Beside the home's socket. They have been checked.
  bool log_to_home = false;
};

// Serves the home until SIGTERM, SIGINT or SIGHUP. Call it once, before any thread starts.
absl::Status RunDaemon(const DaemonOptions& options, const std::function<void()>& on_ready);

}  // namespace frametap
