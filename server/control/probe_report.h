// How probes are doing, from the statuses that their processes last sent.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "frametap/v1/control.pb.h"
#include "server/store/store.h"

namespace frametap {

// Null if the agent does not list the probe.
const v1::ProbeStatus* FindStatus(const Agent& agent, uint64_t probe_id);

// The processes that the probe is for, during its life and the hour before.
Filter FilterOf(const v1::ProbeInfo& info);

// Brings `hits`, and unless it is settled `processes`, `total` and `reason`, up to date.
absl::Status UpdateReport(Store& store, v1::ProbeInfo& info);

// The probes of these agents' own options. They are of one service.
std::vector<v1::ProbeInfo> OptionProbesOf(std::span<const Agent> agents);

}  // namespace frametap
