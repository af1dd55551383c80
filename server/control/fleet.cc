#include "server/control/fleet.h"

#include "absl/random/random.h"
#include "proto/wire/status.h"
#include "server/query/selection.h"

namespace frametap {

uint64_t NewId() {
  absl::BitGen random;
  return absl::Uniform(random, uint64_t{1} << 44, uint64_t{1} << 48);
}

absl::StatusOr<Filter> FleetFilter(Store& store, const std::string& service,
                                   const LabelMap& labels) {
  v1::Selection selection;
  selection.set_service(service);
  *selection.mutable_labels() = labels;
  return ToServiceFilter(store, selection);
}

absl::StatusOr<std::vector<Agent>> ReadLiveAgents(Store& store, Switchboard& switchboard,
                                                  const Filter& filter) {
  FRAMETAP_ASSIGN(std::vector<Agent> agents, store.ReadAgents(filter, AgentScope::kNotEnded));
  std::erase_if(agents, [&switchboard](const Agent& agent) {
    return StateOf(agent) != v1::PROCESS_STATE_RUNNING &&
           switchboard.LineTo(agent.process.agent_id()) == nullptr;
  });
  return agents;
}

}  // namespace frametap
