#include "server/ingest/log.h"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace frametap {

absl::Status OpenLog(const std::string& path) {
  constexpr size_t kMaxFileBytes = size_t{4} << 20;
  try {
    spdlog::set_default_logger(
        path.empty() ? spdlog::stderr_logger_mt("frametapd")
                     : spdlog::rotating_logger_mt("frametapd", path, kMaxFileBytes, 1));
  } catch (const spdlog::spdlog_ex& error) {
    return absl::FailedPreconditionError(error.what());
  }
  spdlog::flush_on(spdlog::level::info);
  return absl::OkStatus();
}

void LogInfo(std::string_view message) { spdlog::info("{}", message); }

void LogWarning(std::string_view what, const absl::Status& cause) {
  spdlog::warn("{}: {}", what, std::string(cause.message()));
}

}  // namespace frametap
