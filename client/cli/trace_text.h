#pragma once

#include <cstddef>

#include "frametap/v1/snapshot_view.pb.h"

namespace frametap::cli {

// Prints a snapshot's call tree: its heaviest `max_rows`, and a note on whatever is not there.
void PrintTrace(const v1::SnapshotView& snapshot, size_t max_rows);

}  // namespace frametap::cli
