// `frametap doctor`: follows the data's way, and says where it stops.
#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/findings.h"
#include "client/cli/query.h"
#include "proto/host/home.h"
#include "proto/model/probe_scope.h"
#include "proto/model/units.h"
#include "proto/wire/token_list.h"

namespace frametap::cli {
namespace {

constexpr absl::Duration kPatience = absl::Seconds(10);
// A running process has reported within five seconds.
constexpr absl::Duration kMostSkew = absl::Seconds(15);
constexpr absl::Duration kRenewalTime = absl::Hours(30 * 24);
constexpr uint64_t kLeastFreeBytes = uint64_t{256} << 20;
constexpr int kMostOfOneCheck = 5;
constexpr const char* kClockRemedy = "Ranges of time miss its data. Run NTP on every host.";

std::string SkewText(absl::Duration ahead) {
  return absl::FormatDuration(absl::Trunc(absl::AbsDuration(ahead), absl::Seconds(1))) +
         (ahead > absl::ZeroDuration() ? " ahead of" : " behind") + " the collector's";
}

Finding FailureToConnect(const absl::Status& status) {
  const char* check = absl::IsUnauthenticated(status) ? "token" : "collector";
  if (!absl::IsDeadlineExceeded(status)) {
    return {Finding::kProblem, check, std::string(status.message())};
  }
  return {Finding::kProblem, check, "The collector does not answer.",
          "Check the address, and that no firewall drops its port."};
}

void CheckStore(const v1::GetStatusResponse& status, Findings& findings) {
  const v1::StoreStatus& store = status.store();
  const std::string age = FormatDuration(std::chrono::nanoseconds(store.max_age_ns()));
  const std::string text = absl::StrCat("The store takes ", BytesText(store.bytes()), " of ",
                                        FormatSize(store.max_bytes()), " and keeps ", age,
                                        "; its disk has ", BytesText(store.free_bytes()), " free.");
  constexpr const char* kRemedy = "Free some space, or give frametapd a lower --max-size.";
  if (store.max_bytes() == 0) {
    findings.push_back({Finding::kOk, "store",
                        absl::StrCat("The store is a cluster. It takes ", BytesText(store.bytes()),
                                     " and keeps ", age, ".")});
  } else if (store.free_bytes() < kLeastFreeBytes) {
    findings.push_back({Finding::kProblem, "disk", text, kRemedy});
  } else if (store.free_bytes() + store.bytes() < store.max_bytes()) {
    findings.push_back({Finding::kWarning, "disk", text + " It will fill up first.", kRemedy});
  } else {
    findings.push_back({Finding::kOk, "disk", text});
  }
  for (const v1::Warning& warning : status.warnings()) {
    const bool stops_ingest = warning.message() == "cannot store batches";
    findings.push_back(
        {stops_ingest ? Finding::kProblem : Finding::kWarning, "log",
         absl::StrCat("At ", TimeText(warning.unix_ns()), " the collector logged '",
                      warning.message(), "': ", warning.cause()),
         stops_ingest
             ? "Make room on its disk, or bring its cluster back. Uplinks will send their backlog."
             : ""});
  }
}

void CheckCollector(const Options& options, const v1::GetStatusResponse& status,
                    Findings& findings) {
  const std::string name = options.collector.empty() ? "The local collector of " + HomePath()
                                                     : "The collector at " + options.collector;
  findings.push_back(
      {Finding::kOk, "collector",
       absl::StrCat(name, " is version ", status.version(), ". It knows you as '", status.caller(),
                    "', with ", absl::StrJoin(status.roles(), ", "), ".")});
  const absl::Time now = absl::FromUnixNanos(status.unix_ns());
  if (const absl::Duration ahead = absl::Now() - now; absl::AbsDuration(ahead) > kMostSkew) {
    findings.push_back({Finding::kProblem, "clock", "This host's clock is " + SkewText(ahead) + ".",
                        kClockRemedy});
  }
  const int64_t expiry = status.certificate_expiry_unix_ns();
  if (expiry != 0 && absl::FromUnixNanos(expiry) - now < kRenewalTime) {
    findings.push_back({Finding::kWarning, "certificate",
                        "The collector's certificate expires at " + TimeText(expiry) + ".",
                        "Renew it, and restart the collector."});
  }
}

// What is the matter with one process that has not ended, if anything.
std::optional<Finding> Examine(const v1::ProcessInfo& info, int64_t now_unix_ns) {
  const v1::Process& process = info.process();
  const auto finding = [&](Finding::Level level, const char* check, const std::string& text,
                           std::string remedy) {
    return Finding{level, check,
                   absl::StrCat("Process ", process.pid(), " of '", process.service(), "' on ",
                                process.host(), " ", text, "."),
                   std::move(remedy)};
  };
  const absl::Duration ahead = absl::Nanoseconds(info.last_batch_unix_ns() - now_unix_ns);
  if (info.state() == v1::PROCESS_STATE_SILENT) {
    if (-ahead > absl::Hours(1)) return std::nullopt;
    return finding(Finding::kWarning, "silent",
                   "has been silent since " + TimeText(info.last_batch_unix_ns()),
                   "If it still runs, run `frametap doctor` on that host.");
  }
  if (info.status().paused()) {
    return finding(Finding::kProblem, "paused", "is paused",
                   "Run `frametap resume " + process.service() + "`.");
  }
  if (absl::AbsDuration(ahead) > kMostSkew) {
    return finding(Finding::kProblem, "clock",
                   "has a clock that is " + SkewText(ahead) +
                       (ahead < absl::ZeroDuration() ? ", or a backlog to send" : ""),
                   kClockRemedy);
  }
  if (process.calls() == "off") {
    return finding(Finding::kWarning, "calls", "has calls off, so `top` and `flame` show nothing",
                   "Start it with --calls auto.");
  }
  if (info.status().dropped() == 0) return std::nullopt;
  return finding(Finding::kWarning, "losses", "has lost data",
                 "`frametap top " + process.service() + "` says what and why.");
}

// Returns whether any is running.
bool CheckProcesses(const Client& client, const std::string& service, int64_t now_unix_ns,
                    Findings& findings) {
  v1::ListProcessesRequest request;
  request.mutable_selection()->set_service(service);
  request.mutable_selection()->set_since_unix_ns(1);  // A process's clock may be far behind.
  absl::StatusOr<v1::ListProcessesResponse> response = client.ListProcesses(request);
  if (absl::IsResourceExhausted(response.status())) {
    request.mutable_selection()->clear_since_unix_ns();
    response = client.ListProcesses(request);
  }
  if (!response.ok()) {
    findings.push_back({Finding::kProblem, "service", std::string(response.status().message())});
    return false;
  }
  uint64_t running = 0;
  int64_t latest = 0;
  Findings details;
  for (const v1::ProcessInfo& info : response->processes()) {
    latest = std::max(latest, info.last_batch_unix_ns());
    running += info.state() == v1::PROCESS_STATE_RUNNING ? 1 : 0;
    if (info.state() == v1::PROCESS_STATE_ENDED) continue;
    if (auto finding = Examine(info, now_unix_ns)) details.push_back(*std::move(finding));
  }
  const std::string of = service.empty() ? "" : " of '" + service + "'";
  if (running > 0) {
    findings.push_back(
        {Finding::kOk, "service", Counted(running, "process", "processes") + of + " reporting."});
  } else {
    // With no service named, an idle collector is nothing wrong.
    findings.push_back(
        {service.empty() ? Finding::kWarning : Finding::kProblem, "service",
         absl::StrCat("No process", of, " is reporting.",
                      latest == 0 ? "" : " The last did at " + TimeText(latest) + "."),
         "Start one with `frametap run -- COMMAND`, or use `frametap attach PID`. Queries look at "
         "the last hour unless --since says otherwise."});
  }
  findings.insert(findings.end(), details.begin(), details.end());
  return running > 0;
}

Data AskCollector(const Options& options, const std::string& service, Findings& findings) {
  const absl::StatusOr<Client> client =
      Client::Connect(options.collector, Credentials::Of(options), kPatience);
  const absl::StatusOr<v1::GetStatusResponse> status =
      client.ok() ? client->GetStatus() : client.status();
  if (!status.ok()) {
    findings.push_back(FailureToConnect(status.status()));
    return Data::kAbsent;
  }
  CheckCollector(options, *status, findings);
  if (std::ranges::count(status->roles(), RoleName(Role::kRead)) == 0) {
    findings.push_back({Finding::kWarning, "token", "This token cannot look at what has come.",
                        "Run `frametap doctor` with one that has the role read too."});
    return Data::kUnknown;
  }
  CheckStore(*status, findings);
  return CheckProcesses(*client, service, status->unix_ns(), findings) ? Data::kComes
                                                                       : Data::kAbsent;
}

Findings Diagnose(const Arguments& arguments) {
  Findings findings;
  CheckInstallation(findings);
  absl::StatusOr<Options> options = OptionsOf(arguments);
  if (std::string error; options.ok() && !ProbeScope::Compile(*options, &error)) {
    options = absl::InvalidArgumentError(error);
  }
  if (!options.ok()) {
    findings.push_back({Finding::kProblem, "options", std::string(options.status().message()),
                        "The agent does not start with a bad option. Correct it."});
    return findings;
  }
  const Data data = AskCollector(*options, arguments.service, findings);
  CheckHost(*options, arguments.service, data, findings);
  return findings;
}

}  // namespace

absl::Status Doctor(const Arguments& arguments) {
  constexpr std::array<const char*, 3> kLevels = {"ok", "warning", "problem"};
  uint64_t problems = 0;
  std::map<std::pair<Finding::Level, std::string>, int> counts;
  for (const Finding& finding : Diagnose(arguments)) {
    problems += finding.level == Finding::kProblem ? 1 : 0;
    std::string level = kLevels[finding.level];
    if (arguments.json) {
      PrintRow(JsonObject()
                   .Add("level", level)
                   .Add("check", finding.check)
                   .Add("text", finding.text)
                   .Add("remedy", finding.remedy));
    } else if (++counts[{finding.level, finding.check}] <= kMostOfOneCheck) {
      level.resize(9, ' ');
      PrintLine(level + finding.text);
      if (!finding.remedy.empty()) PrintLine(std::string(level.size(), ' ') + finding.remedy);
    }
  }
  for (const auto& [kind, count] : counts) {
    if (count <= kMostOfOneCheck) continue;
    PrintLine(
        absl::StrCat(count - kMostOfOneCheck, " more about '", kind.second, "': see --json."));
  }
  if (problems == 0) return absl::OkStatus();
  FRAMETAP_TRY(FlushStdout());
  return absl::FailedPreconditionError("found " + Counted(problems, "problem", "problems"));
}

}  // namespace frametap::cli
