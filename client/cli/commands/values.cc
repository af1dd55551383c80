// The commands about exceptions, crashes and captured calls.
#include "client/cli/commands/parameters.h"

namespace frametap::cli {
namespace {

Parameter SnapshotId(Arguments& to) {
  return Parameter{"ID", "", &to.snapshot_id, "An id from `frametap snapshots`"}.Required();
}

Command ErrorsCommand(Arguments& to) {
  return {"errors", Errors, "Show exceptions, swallowed ones too, with their origin and locals",
          "frametap errors shop --since 10m",
          Parameters{Service(to)} +
              Selecting(to, "Show N groups; 0 is all. Default: 10, or all with --json") +
              Query(to)};
}

Command CrashesCommand(Arguments& to) {
  const Parameters own = {Service(to),
                          {"--full", "", &to.full, "Show every value, call and thread"}};
  return {
      "crashes", Crashes, "Show processes that died, with their last stack, calls and values",
      "frametap crashes shop --since 1d",
      own + Selecting(to, "Show N crashes; 0 is all. Default: 3, or all with --json") + Query(to)};
}

Command ExplainCommand(Arguments& to) {
  const Parameters own = {
      Service(to),
      Parameter{"TARGET", "", &to.target, "A function's full name, or file.py:LINE"}.Required(),
      {"--failed", "", &to.failed, "Explain the calls that raise"},
      {"--over", "DURATION", &to.over, "Explain the calls that take longer than this"},
      {"--where", "EXPR", &to.condition,
       "Explain the calls for which this holds, such as '@return < 0'"},
      {"--for", "DURATION", &to.ttl,
       "If stored snapshots are too few, probe for at most this long; 0s is never. Default: 30s"},
      Capture(to)};
  return {"explain", Explain, "Find the values that set failed or slow calls apart from the rest",
          "frametap explain shop shop.pricing.checkout --failed",
          own + Selecting(to, "Show at most N findings. Default: 10") + Query(to)};
}

Command SnapshotsCommand(Arguments& to) {
  const Parameters own = {
      Service(to),
      {"TARGET", "", &to.target, kTargetHelp},
      Condition(to, "--where"),
      {"--probe", "ID", &to.probe_id, "Only this probe's"},
      Parameter{"--errors", "", &to.errors, "Those of exceptions, in place of probes'"}.Excludes(
          "--probe"),
      {"--group-by", "PATH", &to.path,
       "Count them by their value at a path, or its len() or type()"},
      {"--page", "TOKEN", &to.page, "Go on where the same command stopped"}};
  return {
      "snapshots", Snapshots, "Show captured calls with their values, latest first",
      "frametap snapshots shop 'shop.checkout.*' --limit 3",
      own +
          Selecting(to, "Show N; 0 is all. Default: 5 snapshots or 20 groups, or all with --json") +
          Query(to)};
}

Command ShowCommand(Arguments& to) {
  const Parameters own = {SnapshotId(to), {"PATH", "", &to.path, "Only the values at this path"}};
  return {"show", Show, "Show all of one snapshot, or one value in it",
          "frametap show 7k2m9xq4c1bz0 'order.items[0]'", own + Query(to)};
}

Command DiffCommand(Arguments& to) {
  const Parameters own = {SnapshotId(to),
                          Parameter{"OTHER", "", &to.other_snapshot_id, "Another"}.Required()};
  return {"diff", Diff, "List every path at which two snapshots differ",
          "frametap diff 7k2m9xq4c1bz0 7k2m9xq4c1bz1", own + Query(to)};
}

}  // namespace

Commands ValueCommands(Arguments& arguments) {
  return {ErrorsCommand(arguments),    CrashesCommand(arguments), ExplainCommand(arguments),
          SnapshotsCommand(arguments), ShowCommand(arguments),    DiffCommand(arguments)};
}

}  // namespace frametap::cli
