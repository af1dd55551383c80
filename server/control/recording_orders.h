// How a recording's commands reach agents: over this collector's lines, and through the registry
// over those of the other collectors of a shared store.
//
// An order is a Recording with the ids alone of its processes. A recording ends when the next
// starts, so one of no length is the order to stop.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "frametap/v1/control.pb.h"
#include "server/control/registry_watch.h"
#include "server/control/switchboard.h"

namespace frametap {

// Gives one order to the agents that are connected here. Not thread-safe.
class Messenger {
 public:
  explicit Messenger(Switchboard& switchboard) : switchboard_(switchboard) {}

  // An agent on a new line is told again, since the command may have gone down with the old one.
  void Tell(const v1::Recording& order, std::chrono::nanoseconds left);

 private:
  Switchboard& switchboard_;
  uint64_t recording_id_ = 0;
  absl::flat_hash_map<uint64_t, std::weak_ptr<CommandLine>> told_on_;  // By agent id.
};

// These do nothing, or give false, if the store is not shared.
absl::Status PublishOrder(Store& store, const v1::Recording& recording);
absl::Status WithdrawOrder(Store& store, const std::string& service);
absl::StatusOr<bool> HasRunningOrder(Store& store, const std::string& service);

// Gives published orders to the agents that are connected here, for as long as it lives.
class OrderRelay {
 public:
  OrderRelay(Store& store, Switchboard& switchboard);

 private:
  struct Errand {
    v1::Recording order;
    Messenger messenger;
  };

  void Run(const std::stop_token& stop);
  absl::Status Adopt(const Shelf& shelf, const RegistryWatch::Entries& entries);

  Store& store_;
  Switchboard& switchboard_;
  std::map<std::string, Errand> errands_;  // By service.
  std::jthread thread_;
};

}  // namespace frametap
