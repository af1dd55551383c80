// The commands about processes, and their calls and times.
#include "client/cli/commands/parameters.h"

namespace frametap::cli {
namespace {

Parameter Baseline(Arguments& to) {
  return {"--baseline", "WHAT", &to.baseline,
          "Compare with a label (KEY=VALUE, or a version alone), a range (2h..1h), or the same "
          "range so much earlier (1d)"};
}

Parameter Packages(Arguments& to) {
  return Parameter{"--app", "PACKAGE", &to.packages,
                   "With --own, keep this installed package too. May be repeated"}
      .Needs("--own");
}

Command PsCommand(Arguments& to) {
  return {"ps", Ps, "List services and processes", "frametap ps --since 1d",
          Parameters{AnyService(to)} + Selecting(to, "Show at most N processes") + Query(to)};
}

Command TopCommand(Arguments& to) {
  const Parameters own = {
      Service(to),
      {"--sort",
       "COLUMN",
       &to.sort,
       "total, self, calls, errors, awaited, p50 or p99. Default: total, or self with --baseline",
       {"total", "self", "calls", "errors", "awaited", "p50", "p99"}},
      {"--own", "", &to.own_code, "Leave out the standard library and installed packages"},
      Packages(to),
      Baseline(to)};
  return {"top", Top, "Show calls, errors and times by function",
          "frametap top shop --since 10m --sort self",
          own + Selecting(to, "Show N functions; 0 is all. Default: 20, or all with --json") +
              Query(to)};
}

Command FlameCommand(Arguments& to) {
  const Parameters own = {Service(to),
                          Output(to, "Write an SVG flame graph").Excludes("--json"),
                          Baseline(to),
                          {"--own", "", &to.own_code,
                           "Give the time of libraries to the application's code that called them"},
                          Packages(to)};
  return {"flame", Flame, "Show the call tree, or draw its flame graph",
          "frametap flame shop -o flame.svg",
          own +
              Selecting(to,
                        "Show N nodes, with the rest as (other); 0 is all. Default: 100, 5000 "
                        "with -o, or all with --json") +
              Query(to)};
}

Command FunctionCommand(Arguments& to) {
  const Parameters own = {
      Service(to), Parameter{"NAME", "", &to.target, "A name from `frametap top`"}.Required()};
  return {"function", Function, "Show one function over time, with its callers and callees",
          "frametap function shop shop.views.checkout --since 6h",
          own +
              Selecting(to, "Cut the range into at most N steps. Default: 15, or 60 with --json") +
              Query(to)};
}

Command RecordCommand(Arguments& to) {
  const Parameters own = {
      Service(to), {"--for", "DURATION", &to.duration, "How long. Default: 5s"}, Label(to)};
  return {"record", Record, "Record every event of a service for a while",
          "frametap record shop --for 2s", own + Query(to)};
}

Command ExportCommand(Arguments& to) {
  const Parameters own = {
      Service(to),
      {"--format",
       "FORMAT",
       &to.format,
       "perfetto (the default) or otlp, for a recording; pprof or folded, for the call tree",
       {"perfetto", "otlp", "pprof", "folded"}},
      Output(to, "The file to write").Required(),
      {"--recording", "ID", &to.recording,
       "Default: the latest, or all in the range if one is given"},
      Label(to)};
  return {"export", Export, "Write calls in another tool's format",
          "frametap export shop --format perfetto -o trace.pftrace", own + Range(to) + Query(to)};
}

}  // namespace

Commands CallCommands(Arguments& arguments) {
  return {PsCommand(arguments),       TopCommand(arguments),    FlameCommand(arguments),
          FunctionCommand(arguments), RecordCommand(arguments), ExportCommand(arguments)};
}

}  // namespace frametap::cli
