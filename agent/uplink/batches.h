// What the uplink does to a batch as a whole.
#pragma once

#include <cstdint>
#include <vector>

#include "agent/uplink/function_table.h"
#include "frametap/v1/ingest.pb.h"

namespace frametap::uplink {

// Widens the batch's gap of that reason, or adds one.
void AddGap(v1::GapReason reason, uint64_t count, int64_t start_unix_ns, int64_t end_unix_ns,
            v1::Batch& batch);

bool HasData(const v1::Batch& batch);

// Puts a gap in place of the windows, snapshots, trace blocks, error reports and what a crash
// holds.
void DropData(v1::Batch& batch);

// Those of the functions that the batch names.
std::vector<SharedFunction> DefinitionsFor(const v1::Batch& batch, const FunctionTable& functions);

}  // namespace frametap::uplink
