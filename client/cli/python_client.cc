// What client/python asks of this program, so that both find a collector and read times alike.
#include <unistd.h>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "client/cli/query.h"
#include "proto/host/home.h"
#include "proto/model/units.h"
#include "proto/wire/channel_plan.h"
#include "proto/wire/local_collector.h"

namespace frametap::cli {

absl::Status PrintChannel(const Arguments& arguments) {
  if (isatty(STDOUT_FILENO) != 0) {
    return absl::FailedPreconditionError("this is for the Python client, and would show secrets");
  }
  FRAMETAP_ASSIGN(const Options options, OptionsOf(arguments));
  if (options.collector.empty()) FRAMETAP_TRY(EnsureLocalCollector());
  FRAMETAP_ASSIGN(const ChannelPlan plan, PlanChannel(options.collector, Credentials::Of(options)));
  JsonObject channel_arguments;
  for (const auto& [name, value] : plan.arguments) channel_arguments.Add(name, value);
  PrintRow(JsonObject()
               .Add("address", options.collector)
               .Add("socket_hex", absl::BytesToHexString(HomeFile(kSocketFile)))  // Maybe no UTF-8.
               .Add("token", plan.token)
               .Add("tls", plan.tls)
               .Add("authorities", plan.authorities)
               .Add("certificates", plan.certificates)
               .Add("key", plan.key)
               .Add("arguments", channel_arguments));
  return absl::OkStatus();
}

absl::Status PrintTime(const Arguments& arguments) {
  const std::string text = arguments.since == "now" ? "0" : arguments.since;
  JsonObject row;
  if (const auto duration = ParseDuration(text)) {
    row.Add("duration_ns", duration->count());
  } else if (const auto moment = ParseMoment(text, absl::Now(), absl::LocalTimeZone())) {
    row.Add("unix_ns", absl::ToUnixNanos(*moment));
  }
  PrintRow(row);
  return absl::OkStatus();
}

}  // namespace frametap::cli
