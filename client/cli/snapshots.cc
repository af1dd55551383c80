// `snapshots` and `show`.
#include "client/cli/query.h"
#include "client/cli/snapshot_json.h"
#include "client/cli/snapshot_text.h"

namespace frametap::cli {
namespace {

constexpr uint32_t kDefaultSnapshots = 5;
constexpr uint32_t kDefaultGroups = 20;

void NoteLeftOut(const Arguments& arguments, const v1::SnapshotsSummary& summary, bool any) {
  if (!any) {
    const bool narrowed = !arguments.condition.empty() || !arguments.probe_id.empty();
    NoteNothing(arguments, narrowed ? "matching snapshots" : "snapshots");
    if (!narrowed && !arguments.errors) {
      Note(arguments, "`frametap watch` takes them, and --errors shows those of exceptions.");
    }
  }
  if (!summary.hint().empty()) Note(arguments, "Of the snapshots there are, " + summary.hint());
  if (summary.more()) {
    Note(arguments, "There are more; see --limit, or add --page " + summary.next_page_token());
  }
  if (summary.unjudged() > 0) {
    Note(arguments,
         "Left out: " + Counted(summary.unjudged(), "snapshot", "snapshots") +
             " could not be judged, as a value was cut or redacted, or did not compare.");
  }
  NoteQuality(arguments, summary.quality(), any && summary.unjudged() == 0);
}

JsonObject GroupJson(const std::string& path, const v1::SnapshotGroup& group) {
  return JsonObject()
      .Add("path", path)
      .Add("kind", EnumWord(v1::GroupKind_Name(group.kind()), "GROUP_KIND_"))
      .AddJson("value", group.has_value() ? group.value().json() : "null")
      .Add("count", group.count())
      .Add("failed", group.failed())
      .Add("mean_duration_ns", group.mean_duration_ns())
      .Add("example", group.example_id());
}

std::string GroupText(const v1::SnapshotGroup& group) {
  if (group.has_value()) return group.value().text();
  if (group.kind() == v1::GROUP_KIND_UNKNOWN) return "<unknown: cut or redacted>";
  return "<" + EnumWord(v1::GroupKind_Name(group.kind()), "GROUP_KIND_") + ">";
}

absl::Status Group(const Arguments& arguments, const Client& client,
                   const v1::ListSnapshotsRequest& snapshots) {
  v1::GroupSnapshotsRequest request;
  *request.mutable_snapshots() = snapshots;
  request.mutable_snapshots()->set_limit(LimitOf(arguments, kDefaultGroups));
  request.set_path(arguments.path);
  FRAMETAP_ASSIGN(const v1::GroupSnapshotsResponse response, client.GroupSnapshots(request));
  Table table({">COUNT", ">SHARE", ">FAILED", ">MEAN", "EXAMPLE", arguments.path});
  for (const v1::SnapshotGroup& group : response.groups()) {
    if (arguments.json) PrintRow(GroupJson(arguments.path, group));
    table.Add({CountText(group.count()),
               ShareText(static_cast<double>(group.count()) /
                         static_cast<double>(response.snapshot_count())),
               CountText(group.failed()), DurationText(group.mean_duration_ns()),
               group.example_id(), GroupText(group)});
  }
  if (!arguments.json && !response.groups().empty()) Print(table.Text());
  NoteLeftOut(arguments, response.summary(), response.snapshot_count() > 0);
  return absl::OkStatus();
}

}  // namespace

absl::Status Snapshots(const Arguments& arguments) {
  v1::ListSnapshotsRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  request.set_target(arguments.target);
  request.set_where(arguments.condition);
  request.set_page_token(arguments.page);
  request.set_errors(arguments.errors);
  if (!arguments.probe_id.empty()) {
    FRAMETAP_ASSIGN(const uint64_t id, ParseId(arguments.probe_id, "probes"));
    request.set_probe_id(id);
  }
  request.set_limit(LimitOf(arguments, kDefaultSnapshots));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  if (!arguments.path.empty()) return Group(arguments, client, request);
  SnapshotPrinter printer;
  bool any = false;
  const auto print = [&](const v1::SnapshotView& snapshot) {
    any = true;
    return printer.PrintListed(snapshot, arguments.json);
  };
  FRAMETAP_ASSIGN(const v1::SnapshotsSummary summary, client.ListSnapshots(request, print));
  NoteLeftOut(arguments, summary, any);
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
    PrintRow(SnapshotJson(snapshot));
  } else if (arguments.path.empty()) {
    SnapshotPrinter().PrintWhole(snapshot);
  } else {
    PrintValuesAtPath(snapshot);
  }
  return absl::OkStatus();
}

}  // namespace frametap::cli
