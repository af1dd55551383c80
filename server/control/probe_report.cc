#include "server/control/probe_report.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/model/probe_scope.h"
#include "proto/wire/status.h"
#include "server/query/selection.h"

namespace frametap {
namespace {

// Agents' clocks may be behind ours.
constexpr int64_t kSlackNs = 3'600'000'000'000;
// Those of any more are only in the total.
constexpr int kMaxListedProcesses = 2000;

std::string Times(const char* what, uint64_t count) {
  return absl::StrCat(what, " ", count, count == 1 ? " time" : " times");
}

std::string ReasonOf(const v1::ProbeStatus& status, bool paused) {
  if (status.state() == v1::PROBE_STATE_UNSPECIFIED) return "no answer yet";
  if (status.state() == v1::PROBE_STATE_REFUSED) return "refused: " + status.detail();
  if (status.state() == v1::PROBE_STATE_NOT_LOADED) {
    return "not loaded" + (status.detail().empty() ? "" : ": " + status.detail());
  }
  std::vector<std::string> reasons;
  if (paused || status.state() == v1::PROBE_STATE_PAUSED) reasons.emplace_back("paused");
  for (const auto& [what, count] : {std::pair("condition false", status.condition_false()),
                                    {"could not be judged", status.condition_unknown()},
                                    {"rate limited", status.rate_limited()}}) {
    if (count > 0) reasons.push_back(Times(what, count));
  }
  if (status.detail().starts_with(kPartlyRefused)) reasons.push_back(status.detail());
  if (!reasons.empty() || status.hits() > 0) return absl::StrJoin(reasons, ", ");
  if (status.examined() > 0) return "no call has ended yet";
  const bool found = status.functions() > 0 || status.state() == v1::PROBE_STATE_ARMED;
  if (!found) return "not loaded";
  return "never called" + (status.detail().empty() ? "" : "; " + status.detail());
}

// Which process speaks for all.
int RankOf(v1::ProbeState state) {
  constexpr v1::ProbeState kOrder[] = {v1::PROBE_STATE_UNSPECIFIED, v1::PROBE_STATE_REFUSED,
                                       v1::PROBE_STATE_NOT_LOADED,  v1::PROBE_STATE_EXPIRED,
                                       v1::PROBE_STATE_SPENT,       v1::PROBE_STATE_PAUSED,
                                       v1::PROBE_STATE_ARMED};
  return static_cast<int>(std::ranges::find(kOrder, state) - std::begin(kOrder));
}

// Gathers one probe's statuses into its ProbeInfo.
class Tally {
 public:
  explicit Tally(v1::ProbeInfo& info) : info_(info) {
    info.clear_processes();
    info.clear_total();
  }

  void Add(const Agent& agent, const v1::ProbeStatus& status) {
    const bool paused = agent.status.paused() && !agent.status.ended();
    any_paused_ |= paused;
    AddToTotal(status);
    if (info_.processes_size() == kMaxListedProcesses) return;
    v1::ProbedProcess& process = *info_.add_processes();
    *process.mutable_process() = agent.process;
    process.set_process_state(StateOf(agent));
    *process.mutable_status() = status;
    process.set_reason(ReasonOf(status, paused));
  }

  void Finish() {
    v1::ProbeStatus& total = *info_.mutable_total();
    total.set_examined_share(calls_ > 0 ? examined_ / calls_ : 1);
    total.set_hits(std::max(total.hits(), info_.hits()));  // A status may lag behind its hits.
    info_.set_reason(info_.processes().empty() ? "no process is running"
                                               : ReasonOf(total, any_paused_));
    auto& processes = *info_.mutable_processes();
    std::sort(processes.pointer_begin(), processes.pointer_end(), [](const auto* a, const auto* b) {
      return std::forward_as_tuple(a->process().host(), a->process().pid()) <
             std::forward_as_tuple(b->process().host(), b->process().pid());
    });
  }

 private:
  void AddToTotal(const v1::ProbeStatus& status) {
    v1::ProbeStatus& total = *info_.mutable_total();
    if (RankOf(status.state()) > RankOf(total.state())) {
      total.set_state(status.state());
      total.set_detail(status.detail());
    }
    total.set_functions(std::max(total.functions(), status.functions()));
    total.set_examined(total.examined() + status.examined());
    total.set_condition_false(total.condition_false() + status.condition_false());
    total.set_condition_unknown(total.condition_unknown() + status.condition_unknown());
    total.set_rate_limited(total.rate_limited() + status.rate_limited());
    total.set_hits(total.hits() + status.hits());
    if (status.examined_share() <= 0) return;
    examined_ += static_cast<double>(status.examined());
    calls_ += static_cast<double>(status.examined()) / std::min(status.examined_share(), 1.0);
  }

  v1::ProbeInfo& info_;
  bool any_paused_ = false;
  double examined_ = 0;
  double calls_ = 0;
};

}  // namespace

const v1::ProbeStatus* FindStatus(const Agent& agent, uint64_t probe_id) {
  for (const v1::ProbeStatus& status : agent.status.probes()) {
    if (status.probe_id() == probe_id) return &status;
  }
  return nullptr;
}

Filter FilterOf(const v1::ProbeInfo& info) {
  return {.service = info.service(),
          .labels = {info.labels().begin(), info.labels().end()},
          .since_unix_ns = info.start_unix_ns() - kSlackNs};
}

absl::Status UpdateReport(Store& store, v1::ProbeInfo& info) {
  FRAMETAP_ASSIGN(const uint64_t hits, store.CountHits(info.probe().id()));
  info.set_hits(hits);
  if (info.settled()) return absl::OkStatus();
  FRAMETAP_ASSIGN(const std::vector<Agent> agents, ReadProcesses(store, FilterOf(info)));
  Tally tally(info);
  for (const Agent& agent : agents) {
    if (const v1::ProbeStatus* status = FindStatus(agent, info.probe().id())) {
      tally.Add(agent, *status);
    } else if (StateOf(agent) == v1::PROCESS_STATE_RUNNING) {
      tally.Add(agent, {});
    }
  }
  tally.Finish();
  return absl::OkStatus();
}

std::vector<v1::ProbeInfo> OptionProbesOf(std::span<const Agent> agents) {
  std::map<std::string, std::vector<std::pair<const Agent*, const v1::ProbeStatus*>>> by_target;
  for (const Agent& agent : agents) {
    for (const v1::ProbeStatus& status : agent.status.probes()) {
      if (!status.target().empty()) by_target[status.target()].emplace_back(&agent, &status);
    }
  }
  std::vector<v1::ProbeInfo> probes;
  for (const auto& [target, holders] : by_target) {
    v1::ProbeInfo& info = probes.emplace_back();
    info.set_service(holders.front().first->process.service());
    info.set_owner(v1::PROBE_OWNER_OPTION);
    info.mutable_probe()->set_id(holders.front().second->probe_id());
    info.mutable_probe()->set_kind(v1::PROBE_KIND_WATCH);
    info.mutable_probe()->set_target(target);
    Tally tally(info);
    for (const auto& [agent, status] : holders) tally.Add(*agent, *status);
    tally.Finish();
    info.set_hits(info.total().hits());
  }
  return probes;
}

}  // namespace frametap
