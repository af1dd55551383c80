#include "server/query/selection.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/model/suggest.h"
#include "proto/wire/status.h"
#include "server/store/profile_merger.h"

namespace frametap {
namespace {

constexpr int64_t kDefaultRangeNs = 3'600'000'000'000;
constexpr int64_t kSilenceNs = 5'000'000'000;

bool BearsOn(v1::GapReason reason, Subject subject) {
  if (subject == Subject::kCrashes) {
    return reason == v1::GAP_REASON_BATCH_DROPPED || reason == v1::GAP_REASON_UPLINK_REPLACED;
  }
  switch (reason) {
    case v1::GAP_REASON_BUFFER_FULL:
      return subject == Subject::kCalls;
    case v1::GAP_REASON_SNAPSHOT_DROPPED:
      return subject == Subject::kSnapshots || subject == Subject::kErrorSnapshots;
    case v1::GAP_REASON_RATE_LIMIT:
      return subject == Subject::kSnapshots;
    case v1::GAP_REASON_ERROR_DROPPED:
      return subject == Subject::kErrors || subject == Subject::kErrorSnapshots;
    default:
      return true;
  }
}

// An agent that takes over keeps the host, pid and start time. Its link to the one before is not
// enough, since that one may have died before it reported.
std::vector<Agent> FoldReplaced(std::vector<Agent> agents) {
  std::sort(agents.begin(), agents.end(),
            [](const Agent& a, const Agent& b) { return a.made_unix_ns > b.made_unix_ns; });
  std::vector<Agent> folded;
  std::map<std::tuple<std::string, uint32_t, int64_t>, size_t> successors;
  for (Agent& agent : agents) {
    const v1::Process& process = agent.process;
    const auto key = std::tuple(process.host(), process.pid(), process.start_unix_ns());
    if (const auto successor = successors.find(key); successor != successors.end()) {
      v1::ProcessStatus& status = folded[successor->second].status;
      uint64_t dropped = status.dropped();
      Accumulate(dropped, agent.status.dropped());
      status.set_dropped(dropped);
      continue;
    }
    if (process.replaces_agent_id() != 0) successors.emplace(key, folded.size());
    folded.push_back(std::move(agent));
  }
  return folded;
}

absl::StatusOr<uint32_t> CountSilent(Store& store, const Filter& filter) {
  const auto is_missed = [&filter](const Agent& agent) {
    return StateOf(agent) == v1::PROCESS_STATE_SILENT && agent.made_unix_ns < filter.until_unix_ns;
  };
  // Ended agents can be very many, and matter only if one replaced a silent one.
  FRAMETAP_ASSIGN(std::vector<Agent> agents, store.ReadAgents(filter, AgentScope::kNotEnded));
  if (std::none_of(agents.begin(), agents.end(), is_missed)) return 0;
  FRAMETAP_ASSIGN(agents, ReadProcesses(store, filter));
  return std::count_if(agents.begin(), agents.end(), is_missed);
}

}  // namespace

absl::StatusOr<Filter> ToFilter(const v1::Selection& selection) {
  const int64_t since = selection.since_unix_ns();
  const int64_t until = selection.until_unix_ns();
  if (since < 0 || until < 0) return absl::InvalidArgumentError("a time lies before 1970");
  Filter filter{.service = selection.service(),
                .labels = {selection.labels().begin(), selection.labels().end()},
                .since_unix_ns = since,
                .until_unix_ns = until == 0 ? kEndOfTime : std::min(until, kEndOfTime)};
  if (since == 0) {
    const int64_t end = std::min(filter.until_unix_ns, absl::GetCurrentTimeNanos());
    filter.since_unix_ns = std::max<int64_t>(end - kDefaultRangeNs, 0);
  }
  if (filter.since_unix_ns >= filter.until_unix_ns) {
    return absl::InvalidArgumentError("the range is empty: `since` must be earlier than `until`");
  }
  return filter;
}

absl::StatusOr<Filter> ToServiceFilter(Store& store, const v1::Selection& selection) {
  const std::string& service = selection.service();
  if (service.empty()) return absl::InvalidArgumentError("name a service");
  FRAMETAP_ASSIGN(const std::vector<std::string> services, store.ReadServices());
  if (std::binary_search(services.begin(), services.end(), service)) return ToFilter(selection);
  return UnknownName(absl::StrCat("no service is called '", service, "'"), service, services,
                     services.empty() ? "none has reported yet. Start one with `frametap run`"
                                      : "`frametap ps` lists the services");
}

absl::Status UnknownName(std::string_view problem, std::string_view name,
                         std::span<const std::string> known, std::string_view advice) {
  const std::string near = DidYouMean(name, known);
  return absl::NotFoundError(std::string(problem) + "; " +
                             (near.empty() ? std::string(advice) : near));
}

v1::ProcessState StateOf(const Agent& agent) {
  if (agent.status.ended()) return v1::PROCESS_STATE_ENDED;
  return absl::GetCurrentTimeNanos() - agent.received_unix_ns > kSilenceNs
             ? v1::PROCESS_STATE_SILENT
             : v1::PROCESS_STATE_RUNNING;
}

absl::StatusOr<std::vector<Agent>> ReadProcesses(Store& store, const Filter& filter) {
  FRAMETAP_ASSIGN(std::vector<Agent> agents, store.ReadAgents(filter, AgentScope::kAll));
  return FoldReplaced(std::move(agents));
}

void AddGap(const v1::Gap& gap, google::protobuf::RepeatedPtrField<v1::Gap>& sums) {
  const auto sum = std::find_if(sums.begin(), sums.end(),
                                [&](const v1::Gap& each) { return each.reason() == gap.reason(); });
  if (sum == sums.end()) {
    *sums.Add() = gap;
    return;
  }
  uint64_t count = sum->count();
  Accumulate(count, gap.count());
  sum->set_count(count);
  sum->set_start_unix_ns(std::min(sum->start_unix_ns(), gap.start_unix_ns()));
  sum->set_end_unix_ns(std::max(sum->end_unix_ns(), gap.end_unix_ns()));
}

absl::Status ScanGapsOf(Store& store, const Filter& filter, Subject subject,
                        Store::Visitor<uint64_t, v1::Gap> visit) {
  std::vector<v1::GapReason> reasons;
  for (int number = 1; number <= v1::GapReason_MAX; ++number) {
    const auto reason = static_cast<v1::GapReason>(number);
    if (BearsOn(reason, subject)) reasons.push_back(reason);
  }
  return store.ScanGaps(filter, reasons, visit);
}

void DropRateLimits(v1::Quality& quality) {
  auto& gaps = *quality.mutable_gaps();
  const auto is_rate = [](const v1::Gap& gap) { return gap.reason() == v1::GAP_REASON_RATE_LIMIT; };
  gaps.erase(std::remove_if(gaps.begin(), gaps.end(), is_rate), gaps.end());
}

absl::StatusOr<v1::Quality> Assess(Store& store, const Filter& filter, Subject subject,
                                   Interrupt interrupt) {
  v1::Quality quality;
  size_t seen = 0;
  const auto add = [&](uint64_t /*agent_id*/, const v1::Gap& gap) -> absl::StatusOr<bool> {
    if (++seen % 1024 == 0) FRAMETAP_TRY(interrupt());
    AddGap(gap, *quality.mutable_gaps());
    return true;
  };
  FRAMETAP_TRY(ScanGapsOf(store, filter, subject, add));
  FRAMETAP_ASSIGN(const uint32_t silent, CountSilent(store, filter));
  quality.set_silent_processes(silent);
  FRAMETAP_ASSIGN(const Expiry expiry, store.ReadExpiry(filter));
  quality.set_expired_before_unix_ns(expiry.before_unix_ns);
  if (subject == Subject::kCalls || subject == Subject::kErrors) {
    quality.set_rounded_to_ns(expiry.cut_slot_ns);
  }
  return quality;
}

}  // namespace frametap
