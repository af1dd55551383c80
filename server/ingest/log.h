// The collector's log: a line for each event, with a fixed message and named fields. Thread-safe.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace frametap {

enum class LogFormat : uint8_t { kLogfmt, kJson };

// Logs to a file of bounded size, or to stderr if `path` is empty. Call it before threads start.
absl::Status OpenLog(const std::string& path, LogFormat format);

// Those with an empty value are left out.
using LogFields = std::initializer_list<std::pair<const char*, std::string_view>>;

void LogInfo(std::string_view message, LogFields fields = {});
// `message` is one of a fixed few. Each is logged at most once a second, with a count of the rest.
void LogWarning(std::string_view message, const absl::Status& cause, LogFields fields = {});

struct LoggedWarning {
  int64_t unix_ns = 0;
  std::string message;
  std::string cause;
};

// The latest with each message.
std::vector<LoggedWarning> LatestWarnings();

}  // namespace frametap
