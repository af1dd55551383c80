#pragma once

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "agent/buffer/records.h"
#include "agent/uplink/function_table.h"
#include "agent/uplink/tick_scale.h"
#include "frametap/v1/ingest.pb.h"

namespace frametap::uplink {

// Joins the entry and the exit of each watched call into a snapshot, which it adds to a batch.
class SnapshotJoiner {
 public:
  // The references must outlive it.
  SnapshotJoiner(const FunctionTable& functions, const TickScale& scale, v1::Batch& batch)
      : functions_(functions), scale_(scale), batch_(batch) {}

  // False if the message is malformed.
  bool Read(buffer::MessageType type, std::string_view body);

  // Adds the calls that are still in flight, as unfinished.
  void Finish();

 private:
  struct InFlight {
    uint64_t start_ticks;
    v1::Snapshot snapshot;
  };

  bool ReadEntry(std::string_view body);
  bool ReadExit(std::string_view body);

  const FunctionTable& functions_;
  const TickScale& scale_;
  v1::Batch& batch_;
  absl::flat_hash_map<uint64_t, InFlight> in_flight_;
  size_t in_flight_bytes_ = 0;
};

}  // namespace frametap::uplink
