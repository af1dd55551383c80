#include "absl/strings/str_cat.h"
#include "client/cli/query.h"
#include "client/cli/snapshot_text.h"

namespace frametap::cli {
namespace {

std::string PartName(v1::SnapshotPart part) {
  return EnumWord(v1::SnapshotPart_Name(part), "SNAPSHOT_PART_");
}

JsonObject JsonRow(const v1::Mismatch& mismatch) {
  JsonObject row;
  row.Add("path", mismatch.path()).Add("part", PartName(mismatch.part()));
  if (mismatch.has_left()) row.AddJson("left", mismatch.left().json());
  if (mismatch.has_right()) row.AddJson("right", mismatch.right().json());
  return row.Add("undecided", mismatch.undecided());
}

std::string PathText(const v1::Mismatch& mismatch) {
  const std::string path = mismatch.path().empty() ? "(some variables)" : mismatch.path();
  if (mismatch.part() == v1::SNAPSHOT_PART_EXIT_LOCALS) return "at exit: " + path;
  return mismatch.part() == v1::SNAPSHOT_PART_GLOBALS ? "global: " + path : path;
}

void PrintText(const v1::DiffSnapshotsResponse& response) {
  for (const auto& [mark, side] : {std::pair("- ", &response.left()), {"+ ", &response.right()}}) {
    PrintLine(
        absl::StrCat(mark, side->id(), "  ", FrameText(side->frame()), ", ", EventText(*side)));
  }
  std::string undecided;
  bool differs = false;
  for (const v1::Mismatch& mismatch : response.mismatches()) {
    if (mismatch.undecided()) {
      absl::StrAppend(&undecided, undecided.empty() ? "" : ", ", PathText(mismatch));
      continue;
    }
    if (!std::exchange(differs, true)) Print("\n");
    PrintLine(PathText(mismatch));
    PrintLine("  - " + (mismatch.has_left() ? mismatch.left().text() : "<missing>"));
    PrintLine("  + " + (mismatch.has_right() ? mismatch.right().text() : "<missing>"));
  }
  if (!differs) PrintLine(undecided.empty() ? "Their values are the same." : "No value differs.");
  if (!undecided.empty()) PrintLine("Cut or redacted, so not compared: " + undecided);
}

}  // namespace

absl::Status Diff(const Arguments& arguments) {
  v1::DiffSnapshotsRequest request;
  request.set_left_id(arguments.snapshot_id);
  request.set_right_id(arguments.other_snapshot_id);
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::DiffSnapshotsResponse response, client.DiffSnapshots(request));
  if (!arguments.json) {
    PrintText(response);
    return absl::OkStatus();
  }
  for (const v1::Mismatch& mismatch : response.mismatches()) PrintRow(JsonRow(mismatch));
  return absl::OkStatus();
}

}  // namespace frametap::cli
