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

// How long agents are given to answer a command.
inline constexpr std::chrono::seconds kAnswerWait(2);

// For a recording or a probe: twelve hexadecimal digits.
uint64_t NewId();

// The processes of a service that the store must know.
absl::StatusOr<Filter> FleetFilter(Store& store, const std::string& service,
                                   const LabelMap& labels = {});

// Those that report or are connected. One that is neither cannot be told anything.
absl::StatusOr<std::vector<Agent>> ReadLiveAgents(Store& store, Switchboard& switchboard,
                                                  const Filter& filter);

}  // namespace frametap
