// Snapshots as --json prints them. docs/commands.md lists the fields.
#pragma once

#include "client/cli/text.h"
#include "frametap/v1/snapshot_view.pb.h"

namespace frametap::cli {

JsonObject SnapshotJson(const v1::SnapshotView& snapshot);

// Adds `function`, `file` and `line`.
void AddFrame(const v1::Frame& frame, JsonObject& row);
// Each frame with those, and with its locals if it has any.
std::vector<JsonObject> StackJson(const google::protobuf::RepeatedPtrField<v1::Frame>& frames);
// Adds `values`, `exit_values`, `globals`, `builtins`, `omitted` and `redacted`.
void AddValues(const v1::SnapshotView& snapshot, JsonObject& row);

}  // namespace frametap::cli
