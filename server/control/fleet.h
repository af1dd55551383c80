// What commands to a service's processes have in common.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "server/control/switchboard.h"
#include "server/store/store.h"

namespace frametap {

using LabelMap = google::protobuf::Map<std::string, std::string>;

// How long agents are given to answer a command. It may have to pass through another collector.
inline std::chrono::seconds AnswerWait(const Store& store) {
  return std::chrono::seconds(store.IsShared() ? 5 : 2);
}

// How long to wait between two looks at the store.
inline std::chrono::milliseconds PollInterval(const Store& store) {
  return std::chrono::milliseconds(store.IsShared() ? 200 : 25);
}

// For a recording or a probe: twelve hexadecimal digits.
uint64_t NewId();

// The processes of a service that the store must know.
absl::StatusOr<Filter> FleetFilter(Store& store, const std::string& service,
                                   const LabelMap& labels = {});

// Those that report or are connected. One that is neither cannot be told anything.
absl::StatusOr<std::vector<Agent>> ReadLiveAgents(Store& store, Switchboard& switchboard,
                                                  const Filter& filter);

}  // namespace frametap
