#pragma once

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "agent/buffer/messages.h"
#include "agent/uplink/function_table.h"
#include "frametap/v1/ingest.pb.h"

namespace frametap::uplink {

// Joins the parts of each snapshot, and adds it to a batch.
class SnapshotJoiner {
 public:
  // The references must outlive it.
  SnapshotJoiner(const FunctionTable& functions, v1::Batch& batch)
      : functions_(functions), batch_(batch) {}

  // The body of a kSnapshotPart. False if it is malformed, which loses that snapshot.
  bool Read(std::string_view body);

  // Copies of the latest few calls that are in flight, latest first.
  std::vector<v1::Snapshot> LatestInFlight() const;

  // Adds the calls that are still in flight, as unfinished.
  void Finish();

 private:
  const FunctionTable& functions_;
  v1::Batch& batch_;
  absl::flat_hash_map<uint64_t, v1::Snapshot> in_flight_;
};

}  // namespace frametap::uplink
