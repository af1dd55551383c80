#include "server/control/probe_desk.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "proto/wire/status.h"
#include "server/control/fleet.h"
#include "server/control/probe_report.h"
#include "server/control/probe_terms.h"
#include "server/query/explain/call_groups.h"
#include "server/query/selection.h"
#include "server/query/snapshot_view.h"

namespace frametap {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kProgressInterval(1);

absl::Status Summarize(Store& store, Interrupt interrupt, v1::ProbeSummary& summary) {
  v1::ProbeInfo& info = *summary.mutable_probe();
  FRAMETAP_TRY(UpdateReport(store, info));
  Filter life = FilterOf(info);
  life.since_unix_ns = info.start_unix_ns();
  FRAMETAP_ASSIGN(*summary.mutable_quality(), Assess(store, life, Subject::kSnapshots, interrupt));
  // Those may be of other probes, and this one has its own count.
  DropRateLimits(*summary.mutable_quality());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::AddProbeResponse> ProbeDesk::Add(const v1::AddProbeRequest& request,
                                                    Interrupt interrupt) {
  v1::AddProbeResponse response;
  v1::ProbeInfo& info = *response.mutable_probe();
  FRAMETAP_ASSIGN(info, NewProbe(request));
  FRAMETAP_TRY(FleetFilter(store_, request.service()).status());
  FRAMETAP_TRY(explain::RememberCondition(store_, info));
  FRAMETAP_TRY(board_.Add(info));
  absl::Status status = AwaitArming(info, interrupt);
  if (status.ok()) return response;
  FRAMETAP_TRY(board_.Forget(info.probe().id()));
  return status;
}

absl::Status ProbeDesk::AwaitArming(v1::ProbeInfo& info, Interrupt interrupt) {
  const uint64_t id = info.probe().id();
  const auto answered = [&](const Agent& agent) {
    if (FindStatus(agent, id) != nullptr) return true;
    // The first hits can end the probe, and take it away, between two looks.
    const std::optional<v1::ProbeInfo> now = board_.Find(id);
    return now && now->settled();
  };
  FRAMETAP_TRY(AwaitAnswers(FilterOf(info), answered, interrupt).status());
  FRAMETAP_ASSIGN(info, Find(id));
  FRAMETAP_TRY(UpdateReport(store_, info));
  if (info.total().state() != v1::PROBE_STATE_REFUSED) return absl::OkStatus();
  std::set<std::string> details;
  for (const v1::ProbedProcess& process : info.processes()) {
    if (process.status().state() == v1::PROBE_STATE_REFUSED) {
      details.insert(process.status().detail());
    }
  }
  return absl::FailedPreconditionError("cannot probe " + info.probe().target() + ": " +
                                       absl::StrJoin(details, "\n"));
}

absl::Status ProbeDesk::Follow(const v1::FollowProbeRequest& request, Interrupt interrupt,
                               Sink<v1::FollowProbeResponse> sink) {
  FRAMETAP_TRY(board_.Refresh());
  FRAMETAP_ASSIGN(const v1::ProbeInfo info, Find(request.probe_id()));
  absl::Status status = Stream(request, interrupt, sink);
  if (status.ok()) return status;
  if (closing_) return absl::UnavailableError("the collector is stopping");
  if (info.owner() == v1::PROBE_OWNER_FOREGROUND) {
    status.Update(Abandon(request.probe_id()));
  }
  return status;
}

absl::Status ProbeDesk::Stream(const v1::FollowProbeRequest& request, Interrupt interrupt,
                               Sink<v1::FollowProbeResponse> sink) {
  const uint64_t id = request.probe_id();
  FunctionDirectory functions(store_);
  uint64_t sent = request.skip();
  Clock::time_point next_progress;
  v1::FollowProbeResponse response;
  // Done between hits too, since there may be no end of them.
  const auto keep_up = [&]() -> absl::Status {
    FRAMETAP_TRY(closing_ ? absl::CancelledError() : interrupt());
    if (Clock::now() < next_progress) return absl::OkStatus();
    next_progress = Clock::now() + kProgressInterval;
    FRAMETAP_ASSIGN(*response.mutable_progress(), Renew(id));
    return sink(response);
  };
  const auto send = [&](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(keep_up());
    response.Clear();
    FRAMETAP_TRY(Describe(stored, AccessPath(), functions, *response.mutable_hit()));
    FRAMETAP_TRY(sink(response));
    ++sent;
    return true;
  };
  for (;; std::this_thread::sleep_for(PollInterval(store_))) {
    FRAMETAP_TRY(keep_up());
    // The probe first: once it is seen to be settled, its hits are there.
    FRAMETAP_ASSIGN(const v1::ProbeInfo info, Find(id));
    FRAMETAP_TRY(store_.ScanHits(id, sent, send));
    if (!info.settled()) continue;
    *response.mutable_summary()->mutable_probe() = info;
    FRAMETAP_TRY(Summarize(store_, interrupt, *response.mutable_summary()));
    return sink(response);
  }
}

absl::StatusOr<v1::ProbeInfo> ProbeDesk::Renew(uint64_t id) {
  FRAMETAP_TRY(board_.Renew(id));
  FRAMETAP_ASSIGN(v1::ProbeInfo info, Find(id));
  FRAMETAP_TRY(UpdateReport(store_, info));
  return info;
}

absl::StatusOr<v1::ListProbesResponse> ProbeDesk::List(const v1::ListProbesRequest& request,
                                                       Interrupt interrupt) {
  FRAMETAP_ASSIGN(const std::vector<std::string> services, request.service().empty()
                                                               ? store_.ReadServices()
                                                               : std::vector{request.service()});
  FRAMETAP_TRY(board_.Refresh());
  v1::ListProbesResponse response;
  size_t bytes = 0;
  for (const std::string& service : services) {
    FRAMETAP_ASSIGN(const Filter filter, FleetFilter(store_, service));
    if (board_.IsPaused(service)) response.add_paused_services(service);
    FRAMETAP_ASSIGN(const std::vector<Agent> agents, ReadLiveAgents(store_, switchboard_, filter));
    std::vector<v1::ProbeInfo> probes = OptionProbesOf(agents);
    for (v1::ProbeInfo& info : board_.ProbesOf(service)) {
      FRAMETAP_TRY(interrupt());
      FRAMETAP_TRY(UpdateReport(store_, info));
      probes.push_back(std::move(info));
    }
    std::stable_sort(probes.begin(), probes.end(), [](const auto& a, const auto& b) {
      return a.start_unix_ns() < b.start_unix_ns();
    });
    response.set_probe_count(response.probe_count() + probes.size());
    for (v1::ProbeInfo& info : probes) {
      bytes += info.ByteSizeLong();
      if (bytes <= kMaxListBytes) *response.add_probes() = std::move(info);
    }
  }
  return response;
}

absl::StatusOr<v1::RemoveProbeResponse> ProbeDesk::Remove(const v1::RemoveProbeRequest& request,
                                                          Interrupt interrupt) {
  FRAMETAP_TRY(board_.End(request.probe_id(), v1::PROBE_END_REMOVED));
  v1::RemoveProbeResponse response;
  v1::ProbeInfo& info = *response.mutable_probe();
  for (const auto deadline = Clock::now() + 2 * AnswerWait(store_);;) {
    FRAMETAP_ASSIGN(info, Find(request.probe_id()));
    if (info.settled() || closing_ || Clock::now() > deadline) break;
    FRAMETAP_TRY(interrupt());
    std::this_thread::sleep_for(PollInterval(store_));
  }
  FRAMETAP_TRY(UpdateReport(store_, info));
  return response;
}

absl::StatusOr<v1::SetPausedResponse> ProbeDesk::SetPaused(const v1::SetPausedRequest& request,
                                                           Interrupt interrupt) {
  const absl::StatusOr<Filter> known = FleetFilter(store_, request.service());
  if (request.paused() && absl::IsAborted(known.status())) {
    const bool saved = board_.SetPaused(request.service(), true).ok();
    return absl::AbortedError(
        absl::StrCat(saved ? "the pause is set, but cannot be confirmed: "
                           : "the pause has reached only this collector's processes so far: ",
                     known.status().message()));
  }
  FRAMETAP_ASSIGN(const Filter filter, known);
  FRAMETAP_TRY(board_.SetPaused(request.service(), request.paused()));
  const auto confirms = [&](const Agent& agent) {
    return agent.status.paused() == request.paused();
  };
  FRAMETAP_ASSIGN(const std::vector<Agent> agents, AwaitAnswers(filter, confirms, interrupt));
  v1::SetPausedResponse response;
  response.set_processes(agents.size());
  response.set_confirmed(std::ranges::count_if(agents, confirms));
  return response;
}

absl::StatusOr<std::vector<Agent>> ProbeDesk::AwaitAnswers(const Filter& filter, Answered answered,
                                                           Interrupt interrupt) {
  for (const auto deadline = Clock::now() + AnswerWait(store_);;) {
    FRAMETAP_TRY(interrupt());
    FRAMETAP_ASSIGN(std::vector<Agent> agents, ReadLiveAgents(store_, switchboard_, filter));
    if (std::ranges::all_of(agents, answered) || closing_ || Clock::now() >= deadline) {
      return agents;
    }
    std::this_thread::sleep_for(PollInterval(store_));
  }
}

absl::StatusOr<v1::ProbeInfo> ProbeDesk::Find(uint64_t id) {
  if (std::optional<v1::ProbeInfo> info = board_.Find(id)) return *std::move(info);
  return absl::NotFoundError(absl::StrFormat(
      "no probe has the id %x; `frametap probes` lists them. One from a service's own `watch` "
      "option lasts as long as its process; `frametap pause` turns it off",
      id));
}

}  // namespace frametap
