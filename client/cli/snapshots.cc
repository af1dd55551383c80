// `snapshots` and `show`.
#include <array>
#include <cstdio>

#include "absl/strings/str_cat.h"
#include "client/cli/query.h"

namespace frametap::cli {
namespace {

constexpr uint32_t kDefaultSnapshots = 5;

struct Scope {
  std::string name;
  const v1::ValueList& list;
};

std::array<Scope, 4> ScopesOf(const v1::SnapshotView& snapshot) {
  return {{{"locals", snapshot.locals()},
           {"result", snapshot.result()},
           {"globals", snapshot.globals()},
           {"builtins", snapshot.builtins()}}};
}

std::string OutcomeText(const v1::SnapshotView& snapshot) {
  return EnumWord(v1::Outcome_Name(snapshot.outcome()), "OUTCOME_");
}

void AddFrame(const v1::Frame& frame, JsonObject& row) {
  row.Add("function", frame.function().name())
      .Add("file", frame.function().file())
      .Add("line", frame.line());
}

void AddValues(const v1::SnapshotView& snapshot, JsonObject& row) {
  JsonObject omitted;
  JsonObject redacted;
  const auto collect = [&](const Scope& scope, JsonObject values) {
    if (!scope.list.omission().empty()) omitted.Add("(" + scope.name + ")", scope.list.omission());
    for (const v1::ListedValue& value : scope.list.values()) {
      values.AddJson(value.path(), value.json());
      if (!value.omission().empty()) omitted.Add(value.path(), value.omission());
      if (!value.redaction().empty()) redacted.Add(value.path(), value.redaction());
    }
    return values;
  };
  const auto [locals, result, globals, builtins] = ScopesOf(snapshot);
  row.Add("values", collect(result, collect(locals, {})));
  row.Add("globals", collect(globals, {}));
  row.Add("builtins", collect(builtins, {}));
  row.Add("omitted", omitted).Add("redacted", redacted);
}

JsonObject JsonRow(const v1::SnapshotView& snapshot) {
  JsonObject row;
  row.Add("id", snapshot.id());
  AddFrame(snapshot.frame(), row);
  row.Add("outcome", OutcomeText(snapshot))
      .Add("start_unix_ns", snapshot.start_unix_ns())
      .Add("duration_ns", snapshot.duration_ns());
  AddProcess(snapshot.process(), row);
  row.Add("thread", snapshot.thread_id());
  AddValues(snapshot, row);
  std::vector<JsonObject> stack;
  for (const v1::Frame& caller : snapshot.callers()) AddFrame(caller, stack.emplace_back());
  return row.Add("stack", stack).Add("options", snapshot.options());
}

void PrintLine(const std::string& line) { Print(Printable(line) + "\n"); }

std::string FrameText(const v1::Frame& frame) {
  return absl::StrCat(frame.function().name(), "  ", frame.function().file(), ":", frame.line());
}

void PrintValues(const Scope& scope, const std::string& indent) {
  for (const v1::ListedValue& value : scope.list.values()) {
    PrintLine(absl::StrCat(indent, value.path(), " = ", value.text()));
  }
  if (!scope.list.omission().empty()) {
    PrintLine(absl::StrCat(indent, "<more ", scope.name, ", cut: ", scope.list.omission(), ">"));
  }
}

void PrintCall(const v1::SnapshotView& snapshot) {
  PrintLine(snapshot.id() + "  " + FrameText(snapshot.frame()));
  PrintLine(absl::StrCat("  ", TimeText(snapshot.start_unix_ns()), ", pid ",
                         snapshot.process().pid(), " on ", snapshot.process().host(), ", ",
                         OutcomeText(snapshot), " after ", DurationText(snapshot.duration_ns())));
  const std::array<Scope, 4> scopes = ScopesOf(snapshot);
  for (const Scope& scope : {scopes[0], scopes[1]}) PrintValues(scope, "    ");
}

void PrintSurroundings(const v1::SnapshotView& snapshot) {
  const std::array<Scope, 4> scopes = ScopesOf(snapshot);
  for (const Scope& scope : {scopes[2], scopes[3]}) {
    if (scope.list.ByteSizeLong() > 0) PrintLine("  " + scope.name + ":");
    PrintValues(scope, "    ");
  }
  if (!snapshot.callers().empty()) PrintLine("  called from:");
  for (const v1::Frame& caller : snapshot.callers()) PrintLine("    " + FrameText(caller));
}

}  // namespace

absl::Status Snapshots(const Arguments& arguments) {
  v1::ListSnapshotsRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  request.set_target(arguments.target);
  request.set_limit(LimitOf(arguments, kDefaultSnapshots));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  bool any = false;
  const auto print = [&](const v1::SnapshotView& snapshot) {
    any = true;
    if (arguments.json) {
      PrintRow(JsonRow(snapshot));
    } else {
      PrintCall(snapshot);
      Print("\n");
    }
    return std::ferror(stdout) == 0 ? absl::OkStatus() : absl::DataLossError("cannot write stdout");
  };
  FRAMETAP_ASSIGN(const v1::SnapshotsSummary summary, client.ListSnapshots(request, print));
  if (!any) {
    NoteNothing(arguments, "snapshots");
    Note(arguments, "`frametap run --watch TARGET` takes them.");
  }
  if (summary.more()) Note(arguments, "There are older snapshots; see --limit.");
  NoteQuality(arguments, summary.quality(), any);
  return absl::OkStatus();
}

absl::Status Show(const Arguments& arguments) {
  v1::GetSnapshotRequest request;
  request.set_id(arguments.snapshot_id);
  request.set_path(arguments.path);
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::GetSnapshotResponse response, client.GetSnapshot(request));
  const v1::SnapshotView& snapshot = response.snapshot();
  if (arguments.json) {
    PrintRow(JsonRow(snapshot));
  } else if (arguments.path.empty()) {
    PrintCall(snapshot);
    PrintSurroundings(snapshot);
  } else {
    for (const Scope& scope : ScopesOf(snapshot)) PrintValues(scope, "");
  }
  return absl::OkStatus();
}

}  // namespace frametap::cli
