// The commands that arm and end probes.
#include "client/cli/commands/parameters.h"

namespace frametap::cli {
namespace {

Parameters Probing(Arguments& to, const char* target_help) {
  return {
      Service(to),
      Parameter{"TARGET", "", &to.target, target_help}.Required(),
      Condition(to, "--when"),
      Capture(to),
      {"--hits", "N", &to.hits,
       "End after N in all; 0 is no limit. Default: none, or 100 with --background"},
      {"--ttl", "DURATION", &to.ttl, "End after this long. Default: 7d, or 10m with --background"},
      {"--rate", "N", &to.rate,
       "At most N hits a second in each process. Default: the service's watch_rate"},
      {"--background", "", &to.background, "Print the probe's id and leave it armed"},
      Label(to)};
}

Command WatchCommand(Arguments& to) {
  const Parameters own = {
      {"--lines", "", &to.lines, "Show each line that runs, and what it changes"}};
  return {"watch", Watch, "Capture calls of a running service as they come",
          "frametap watch shop shop.pricing.total --when 'order.total < 0' --lines",
          Probing(to, kTargetHelp) + own + Query(to)};
}

Command TraceCommand(Arguments& to) {
  const Parameters own = {{"--over", "DURATION", &to.over, "Only calls that take longer than this"},
                          {"--c-calls", "", &to.c_calls, "Show calls of C functions too"}};
  return {"trace", Trace, "Show the timed call tree under each call as it comes",
          "frametap trace shop shop.views.checkout --over 10ms --hits 1",
          Probing(to, "A function's full name, or a glob of that") + own + Query(to)};
}

Command ProbesCommand(Arguments& to) {
  const Command remove = {
      "rm",
      RemoveProbe,
      "End a probe; its snapshots stay",
      "frametap probes rm 5f0c2a9e41b7",
      {Parameter{"ID", "", &to.probe_id, "An id from `frametap probes`"}.Required()}};
  return {"probes",
          Probes,
          "List probes, with their state and why they are silent",
          "frametap probes shop",
          Parameters{AnyService(to)} + Query(to),
          {remove}};
}

}  // namespace

Commands ProbeCommands(Arguments& arguments) {
  const Parameters service = Parameters{Service(arguments)} + Query(arguments);
  return {WatchCommand(arguments),
          TraceCommand(arguments),
          ProbesCommand(arguments),
          {"pause", Pause, "Turn off every hook in a service", "frametap pause shop", service},
          {"resume", Resume, "Turn a paused service's hooks on again", "frametap resume shop",
           service}};
}

}  // namespace frametap::cli
