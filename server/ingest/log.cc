#include "server/ingest/log.h"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <map>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "proto/model/value_quoting.h"

namespace frametap {
namespace {

constexpr int64_t kRepeatIntervalNs = 1'000'000'000;

LogFormat log_format = LogFormat::kLogfmt;

struct Repeats {
  LoggedWarning last;
  uint64_t unlogged = 0;
};

std::mutex warnings_mutex;
auto& Warnings() {
  static auto* const by_message = new std::map<std::string, Repeats>;
  return *by_message;
}

void AppendField(const char* key, std::string_view value, std::string& line) {
  if (value.empty()) return;
  std::string text;
  AppendPrintable(value, text);
  const bool json = log_format == LogFormat::kJson;
  if (json || text.find_first_of(" =\"\\") != std::string::npos) {
    text = absl::StrCat("\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
  }
  if (!line.empty()) line += json ? ',' : ' ';
  line += json ? absl::StrCat("\"", key, "\":", text) : absl::StrCat(key, "=", text);
}

void Write(const char* level, std::string_view message, std::initializer_list<LogFields> lists) {
  std::string line;
  AppendField("time", absl::FormatTime("%FT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()), line);
  AppendField("level", level, line);
  AppendField("msg", message, line);
  for (const LogFields fields : lists) {
    for (const auto& [key, value] : fields) AppendField(key, value, line);
  }
  spdlog::info("{}", log_format == LogFormat::kJson ? "{" + line + "}" : line);
}

}  // namespace

absl::Status OpenLog(const std::string& path, LogFormat format) {
  constexpr size_t kMaxFileBytes = size_t{4} << 20;
  try {
    spdlog::set_default_logger(
        path.empty() ? spdlog::stderr_logger_mt("frametapd")
                     : spdlog::rotating_logger_mt("frametapd", path, kMaxFileBytes, 1));
  } catch (const spdlog::spdlog_ex& error) {
    return absl::FailedPreconditionError(error.what());
  }
  log_format = format;
  spdlog::set_pattern("%v");
  spdlog::flush_on(spdlog::level::info);
  return absl::OkStatus();
}

void LogInfo(std::string_view message, LogFields fields) { Write("info", message, {fields}); }

void LogWarning(std::string_view message, const absl::Status& cause, LogFields fields) {
  const LoggedWarning warning{absl::GetCurrentTimeNanos(), std::string(message),
                              std::string(cause.message())};
  std::unique_lock lock(warnings_mutex);
  Repeats& repeats = Warnings()[warning.message];
  if (std::abs(warning.unix_ns - repeats.last.unix_ns) < kRepeatIntervalNs) {
    ++repeats.unlogged;
    return;
  }
  const uint64_t unlogged = std::exchange(repeats, {warning}).unlogged;
  lock.unlock();
  Write("warning", message,
        {{{"error", warning.cause}},
         fields,
         {{"unlogged", unlogged == 0 ? std::string() : std::to_string(unlogged)}}});
}

std::vector<LoggedWarning> LatestWarnings() {
  const std::lock_guard lock(warnings_mutex);
  std::vector<LoggedWarning> latest;
  for (const auto& [message, repeats] : Warnings()) latest.push_back(repeats.last);
  return latest;
}

}  // namespace frametap
