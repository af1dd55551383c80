// `snapshots` and `show`.
#include "client/cli/query.h"
#include "client/cli/snapshot_json.h"
#include "client/cli/snapshot_text.h"

namespace frametap::cli {
namespace {

constexpr uint32_t kDefaultSnapshots = 5;

void NoteLeftOut(const Arguments& arguments, const v1::SnapshotsSummary& summary, bool any) {
  if (!any) {
    const bool narrowed = !arguments.condition.empty() || !arguments.probe_id.empty();
    NoteNothing(arguments, narrowed ? "matching snapshots" : "snapshots");
    if (!narrowed && !arguments.errors) {
      Note(arguments, "`frametap watch` takes them, and --errors shows those of exceptions.");
    }
  }
  if (!summary.hint().empty()) Note(arguments, "Of the snapshots there are, " + summary.hint());
  if (summary.more()) Note(arguments, "There are older snapshots; see --limit.");
  if (summary.unjudged() > 0) {
    Note(arguments,
         "Left out: " + Counted(summary.unjudged(), "snapshot", "snapshots") +
             " could not be judged, as a value was cut or redacted, or did not compare.");
  }
  NoteQuality(arguments, summary.quality(), any && summary.unjudged() == 0);
}

}  // namespace

absl::Status Snapshots(const Arguments& arguments) {
  v1::ListSnapshotsRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  request.set_target(arguments.target);
  request.set_where(arguments.condition);
  request.set_errors(arguments.errors);
  if (!arguments.probe_id.empty()) {
    FRAMETAP_ASSIGN(const uint64_t id, ParseId(arguments.probe_id, "probes"));
    request.set_probe_id(id);
  }
  request.set_limit(LimitOf(arguments, kDefaultSnapshots));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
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
