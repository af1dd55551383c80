#include "server/control/explainer.h"

#include <algorithm>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "proto/wire/status.h"
#include "server/query/explain/call_groups.h"
#include "server/query/selection.h"

namespace frametap {
namespace {

using Clock = std::chrono::steady_clock;
using explain::CallGroups;

constexpr std::chrono::hours kLongestProbing(1);
constexpr std::chrono::milliseconds kLookInterval(250);
// After so many hits the probe is replaced by one that keeps fewer of the common group.
constexpr uint64_t kHitsOfOneProbe = 1000;
// With so many in each group, more would hardly change the answer.
constexpr size_t kPlenty = 100;
constexpr size_t kEnoughStored = 30;
// Looking again and again gives luck more chances, so stopping early takes far more evidence.
constexpr size_t kFewestToStopEarly = 20;
constexpr double kChanceToStopEarly = 1e-6;

size_t Fewest(const v1::Explanation& explanation) {
  return std::min(explanation.chosen(), explanation.others());
}

bool IsRunning(const v1::ProbedProcess& process) {
  return process.process_state() == v1::PROCESS_STATE_RUNNING;
}

// Arms one probe after another, until the groups are large enough or the time is up.
class Gathering {
 public:
  Gathering(Store& store, ProbeDesk& desk, const v1::ExplainRequest& request, CallGroups& groups,
            Interrupt interrupt, Sink<v1::ExplainResponse> sink)
      : store_(store),
        desk_(desk),
        request_(request),
        groups_(groups),
        interrupt_(interrupt),
        sink_(sink),
        deadline_(Clock::now() + std::chrono::nanoseconds(request.probe_ns())) {}

  absl::Status Run(ProbeAdder add_probe) {
    while (!done_) {
      v1::AddProbeRequest addition;
      addition.set_service(request_.selection().service());
      *addition.mutable_labels() = request_.selection().labels();
      *addition.mutable_probe() = groups_.NextProbe();
      addition.set_foreground(true);
      addition.set_max_hits(kHitsOfOneProbe);
      FRAMETAP_ASSIGN(const v1::AddProbeResponse added, add_probe(addition));
      FRAMETAP_TRY(Follow(added.probe().probe()));
    }
    return absl::OkStatus();
  }

  const v1::ExplainProgress& progress() const { return response_.progress(); }

 private:
  absl::Status Follow(const v1::Probe& probe) {
    const absl::Cleanup end = [&] { desk_.Abandon(probe.id()).IgnoreError(); };
    const uint64_t examined_before = progress().examined();
    uint64_t taken = 0;
    const auto take = [&](const StoredSnapshot& stored) -> absl::StatusOr<bool> {
      ++taken;
      FRAMETAP_TRY(groups_.Add(stored, probe));
      return true;
    };
    for (;; std::this_thread::sleep_for(kLookInterval)) {
      FRAMETAP_TRY(interrupt_());
      FRAMETAP_ASSIGN(const v1::ProbeInfo info, desk_.Renew(probe.id()));
      const uint64_t taken_before = taken;
      FRAMETAP_TRY(store_.ScanHits(probe.id(), taken, take));
      FRAMETAP_TRY(Report(info, examined_before));
      if (taken > taken_before) {
        FRAMETAP_ASSIGN(done_, HasEnough());
      }
      // An uplink sends a process's last hits with the news of its end.
      done_ |= Clock::now() >= deadline_ ||
               (info.end() != v1::PROBE_END_UNSPECIFIED && info.end() != v1::PROBE_END_SPENT) ||
               std::none_of(info.processes().begin(), info.processes().end(), IsRunning);
      if (done_) break;
      if (info.end() == v1::PROBE_END_SPENT) return absl::OkStatus();
    }
    v1::RemoveProbeRequest removal;
    removal.set_probe_id(probe.id());
    FRAMETAP_ASSIGN(const v1::RemoveProbeResponse removed, desk_.Remove(removal, interrupt_));
    FRAMETAP_TRY(store_.ScanHits(probe.id(), taken, take));
    return Report(removed.probe(), examined_before);
  }

  absl::StatusOr<bool> HasEnough() const {
    const size_t fewest = std::min(groups_.chosen(), groups_.others());
    if (fewest < kFewestToStopEarly || fewest >= kPlenty) return fewest >= kPlenty;
    FRAMETAP_ASSIGN(const v1::Explanation so_far, groups_.Explain(interrupt_));
    return !so_far.findings().empty() && so_far.findings(0).p_value() < kChanceToStopEarly;
  }

  absl::Status Report(const v1::ProbeInfo& info, uint64_t examined_before) {
    v1::ExplainProgress& progress = *response_.mutable_progress();
    progress.set_probe_id(info.probe().id());
    progress.set_chosen(groups_.chosen());
    progress.set_others(groups_.others());
    progress.set_examined(examined_before + info.total().examined());
    const std::chrono::nanoseconds left = deadline_ - Clock::now();
    progress.set_left_ns(std::max<int64_t>(left.count(), 0));
    progress.set_reason(progress.examined() == 0 ? info.reason() : "");
    return sink_(response_);
  }

  Store& store_;
  ProbeDesk& desk_;
  const v1::ExplainRequest& request_;
  CallGroups& groups_;
  Interrupt interrupt_;
  Sink<v1::ExplainResponse> sink_;
  const Clock::time_point deadline_;
  v1::ExplainResponse response_;
  bool done_ = false;
};

// Empty if there is no reason.
absl::StatusOr<std::string> WhyNotProbe(Store& store, const v1::ExplainRequest& request,
                                        const Filter& filter) {
  if (request.probe_ns() == 0 || request.selection().until_unix_ns() != 0) {
    return "Only stored snapshots were asked for.";
  }
  FRAMETAP_ASSIGN(const std::vector<Agent> agents, store.ReadAgents(filter, AgentScope::kNotEnded));
  const auto runs = [](const Agent& agent) { return StateOf(agent) == v1::PROCESS_STATE_RUNNING; };
  return std::ranges::any_of(agents, runs) ? "" : "No process is running that could be probed.";
}

std::string AdviceAfter(const v1::ExplainProgress& progress) {
  if (!progress.reason().empty()) return "The probe saw no call: " + progress.reason() + ".";
  return absl::StrCat("The probe looked at ", progress.examined(),
                      " calls. A longer --for gives it more.");
}

}  // namespace

absl::Status Explain(Store& store, ProbeDesk& desk, const v1::ExplainRequest& request,
                     ProbeAdder add_probe, Interrupt interrupt, Sink<v1::ExplainResponse> sink) {
  if (std::cmp_greater(request.probe_ns(), std::chrono::nanoseconds(kLongestProbing).count())) {
    return absl::InvalidArgumentError("an explanation probes for at most an hour");
  }
  CallGroups groups(store, request);
  FRAMETAP_TRY(groups.Start());
  FRAMETAP_ASSIGN(const Filter filter, ToServiceFilter(store, request.selection()));
  FRAMETAP_ASSIGN(std::string advice, WhyNotProbe(store, request, filter));
  // Stored snapshots would lack the paths to capture.
  if (request.capture().empty() || !advice.empty()) {
    FRAMETAP_TRY(groups.AddStored(filter, CallGroups::Sources::kFair, interrupt));
  }
  v1::ExplainResponse last;
  v1::Explanation& answer = *last.mutable_summary();
  FRAMETAP_ASSIGN(answer, groups.Explain(interrupt));

  uint64_t probe_id = 0;
  if (advice.empty() && answer.verdict() != v1::VERDICT_FOUND && Fewest(answer) < kEnoughStored) {
    Gathering gathering(store, desk, request, groups, interrupt, sink);
    const absl::Status status = gathering.Run(add_probe);
    if (!absl::IsPermissionDenied(status)) FRAMETAP_TRY(status);
    advice = status.ok() ? AdviceAfter(gathering.progress())
                         : "To gather more takes a token with the probe role.";
    probe_id = gathering.progress().probe_id();
    FRAMETAP_ASSIGN(answer, groups.Explain(interrupt));
  }
  if (probe_id == 0) FRAMETAP_TRY(groups.CheckTarget());

  if (answer.verdict() == v1::VERDICT_TOO_LITTLE_DATA && groups.skipped_any()) {
    CallGroups all(store, request);
    FRAMETAP_TRY(all.Start());
    FRAMETAP_TRY(all.AddStored(filter, CallGroups::Sources::kAny, interrupt));
    FRAMETAP_ASSIGN(answer, all.Explain(interrupt));
  }
  if (answer.verdict() == v1::VERDICT_TOO_LITTLE_DATA && answer.advice().empty()) {
    answer.set_advice(advice);
  }
  answer.set_probe_id(probe_id);
  FRAMETAP_ASSIGN(*answer.mutable_quality(), Assess(store, filter, Subject::kSnapshots, interrupt));
  // A rate limit is blind to the groups, so it leaves a smaller sample and no gap.
  DropRateLimits(*answer.mutable_quality());
  return sink(last);
}

}  // namespace frametap
