// Snapshots as people read them.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "client/cli/source_files.h"
#include "frametap/v1/snapshot_view.pb.h"

namespace frametap::cli {

class SnapshotPrinter {
 public:
  // One of many: the call without its surroundings, or a JSON row. Flushes stdout.
  absl::Status PrintListed(const v1::SnapshotView& snapshot, bool json);
  void PrintWhole(const v1::SnapshotView& snapshot);

 private:
  void PrintCall(const v1::SnapshotView& snapshot, size_t max_trace_rows);
  void PrintLines(const v1::SnapshotView& snapshot);

  SourceFiles sources_;
};

// `name  file:line`.
std::string FrameText(const v1::Frame& frame);
// Such as `returned after 3ms`.
std::string EventText(const v1::SnapshotView& snapshot);
// One `path = value` a line. `name` is what the list holds, for a note on what was cut.
void PrintValues(const v1::ValueList& list, const std::string& name, const std::string& indent);
// For a snapshot that was asked for with a path.
void PrintValuesAtPath(const v1::SnapshotView& snapshot);

}  // namespace frametap::cli
