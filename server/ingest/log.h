// The collector's log. Thread-safe.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace frametap {

// Logs to a file of bounded size, or to stderr if `path` is empty. Call it before threads start.
absl::Status OpenLog(const std::string& path);

void LogInfo(std::string_view message);
void LogWarning(std::string_view what, const absl::Status& cause);

}  // namespace frametap
