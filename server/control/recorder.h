#pragma once

#include <mutex>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "frametap/v1/control.pb.h"
#include "server/control/recording_orders.h"
#include "server/control/switchboard.h"
#include "server/store/store.h"

namespace frametap {

// Runs recordings, one at a time for each service. Thread-safe.
class Recorder {
 public:
  Recorder(Store& store, Switchboard& switchboard) : store_(store), switchboard_(switchboard) {}

  // Blocks for the length of the recording. See ControlService.Record.
  absl::StatusOr<v1::RecordResponse> Record(const v1::RecordRequest& request, Interrupt interrupt);

 private:
  Store& store_;
  Switchboard& switchboard_;
  std::mutex mutex_;
  absl::flat_hash_set<std::string> busy_services_;
  OrderRelay relay_{store_, switchboard_};
};

}  // namespace frametap
