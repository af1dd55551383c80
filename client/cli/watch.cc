// `watch` and `trace`. Hits go to stdout, and everything else to stderr.
#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "client/cli/probe_text.h"
#include "client/cli/query.h"
#include "client/cli/snapshot_text.h"
#include "client/cli/stop_request.h"

namespace frametap::cli {
namespace {

constexpr absl::Duration kFirstSilence = absl::Seconds(2);
constexpr absl::Duration kLongestSilence = absl::Minutes(1);

absl::StatusOr<v1::AddProbeRequest> RequestOf(const Arguments& arguments, v1::ProbeKind kind) {
  FRAMETAP_ASSIGN(const v1::Selection selection, SelectionOf(arguments));
  v1::AddProbeRequest request;
  request.set_service(selection.service());
  *request.mutable_labels() = selection.labels();
  request.set_foreground(!arguments.background);
  if (arguments.hits) request.set_max_hits(*arguments.hits);
  FRAMETAP_ASSIGN(const uint64_t ttl_ns, ParseNanoseconds("--ttl", arguments.ttl.value_or("0")));
  if ((arguments.ttl && ttl_ns == 0) || arguments.rate == 0U) {
    return absl::InvalidArgumentError("--ttl and --rate must be more than 0");
  }
  request.set_ttl_ns(ttl_ns);
  FRAMETAP_ASSIGN(const uint64_t over_ns, ParseNanoseconds("--over", arguments.over.value_or("0")));
  request.set_over_ns(over_ns);
  v1::Probe& probe = *request.mutable_probe();
  probe.set_kind(kind);
  probe.set_target(arguments.target);
  probe.set_when(arguments.condition);
  for (const std::string& path : arguments.capture) probe.add_capture(path);
  probe.set_lines(arguments.lines);
  probe.set_c_calls(arguments.c_calls);
  probe.set_rate(arguments.rate.value_or(0));
  return request;
}

// How many running processes have it in each state, with the details of those that cannot fire.
std::string ArmingText(const v1::ProbeInfo& info) {
  std::map<v1::ProbeState, std::pair<uint64_t, const v1::ProbeStatus*>> by_state;
  for (const v1::ProbedProcess& process : info.processes()) {
    if (process.process_state() != v1::PROCESS_STATE_RUNNING) continue;
    v1::ProbeState state = process.status().state();
    // It was armed, and was quick to reach a limit.
    if (state == v1::PROBE_STATE_SPENT || state == v1::PROBE_STATE_EXPIRED) {
      state = v1::PROBE_STATE_ARMED;
    }
    by_state[state] = {by_state[state].first + 1, &process.status()};
  }
  std::vector<std::string> parts;
  for (const auto& [state, holders] : by_state) {
    const auto& [count, example] = holders;
    v1::ProbeStatus bare;
    bare.set_state(state);
    parts.push_back(absl::StrReplaceAll(ProbeStateText({}, bare), {{"_", " "}}) + " in " +
                    Counted(count, "process", "processes"));
    if (!example->detail().empty()) parts.back() += " (" + example->detail() + ")";
    if (example->functions() > 1)
      absl::StrAppend(&parts.back(), " (", example->functions(), " functions)");
  }
  if (parts.empty()) parts.emplace_back("waiting for a process, as none that it is for is running");
  return absl::StrCat("Probe ", IdText(info.probe().id()), " on ", info.probe().target(), ": ",
                      absl::StrJoin(parts, "; "), ".");
}

// Says where a probe is armed when that changes, and why it is silent, less and less often.
class Commentary {
 public:
  void OnHit() {
    patience_ = kFirstSilence;
    quiet_since_ = absl::Now();
  }

  void OnProgress(const v1::ProbeInfo& info) {
    if (std::exchange(cut_off_, false)) Remark("The collector is back.");
    if (info.end() != v1::PROBE_END_UNSPECIFIED && !arming_.empty()) return;
    // A process that has just started is about to answer.
    const bool in_flux = std::any_of(
        info.processes().begin(), info.processes().end(),
        [](auto& each) { return each.status().state() == v1::PROBE_STATE_UNSPECIFIED; });
    if (const std::string arming = ArmingText(info);
        arming != arming_ && (!in_flux || arming_.empty())) {
      Remark(arming_ = arming);
    }
    if (absl::Now() - quiet_since_ < patience_ || info.reason().empty()) return;
    if (const std::string tally = TallyText(info); tally != tally_) {
      Remark("So far: " + (tally_ = tally) + ".");
      quiet_since_ = absl::Now();
      patience_ = std::min(patience_ * 2, kLongestSilence);
    }
  }

  void OnOutage() {
    if (!std::exchange(cut_off_, true)) Remark("The collector has gone; reconnecting.");
  }

 private:
  std::string arming_;
  std::string tally_;
  absl::Time quiet_since_ = absl::Now();
  absl::Duration patience_ = kFirstSilence;
  bool cut_off_ = false;
};

absl::Status Follow(Arguments arguments, const Client& client, const v1::ProbeInfo& info) {
  Commentary commentary;
  commentary.OnProgress(info);
  SnapshotPrinter printer;
  const auto receive = [&](const v1::FollowProbeResponse& response) {
    if (response.has_progress()) commentary.OnProgress(response.progress());
    if (!response.has_hit()) return absl::OkStatus();
    commentary.OnHit();
    return printer.PrintListed(response.hit(), arguments.json);
  };
  const auto on_outage = [&commentary](const absl::Status& cause) {
    commentary.OnOutage();
    return StopRequest::HasCome() ? cause : absl::OkStatus();
  };
  v1::FollowProbeRequest request;
  request.set_probe_id(info.probe().id());
  FRAMETAP_ASSIGN(const v1::ProbeSummary summary, client.FollowProbe(request, receive, on_outage));
  Remark(EndText(summary.probe()));
  arguments.notes_to_stderr = true;
  NoteQuality(arguments, summary.quality(), /*may_be_exact=*/false);
  if (summary.probe().end() != v1::PROBE_END_ABANDONED) return absl::OkStatus();
  return absl::AbortedError("the collector lost touch with this command, and ended its probe");
}

absl::Status Leave(const Arguments& arguments, const v1::ProbeInfo& info) {
  const std::string id = IdText(info.probe().id());
  Remark(ArmingText(info));
  arguments.json ? PrintRow(ProbeJson(info).Add("service", info.service())) : PrintLine(id);
  Remark(absl::StrCat(
      "It ends at ", TimeText(info.expiry_unix_ns()),
      info.max_hits() == 0 ? "" : " or after " + Counted(info.max_hits(), "hit", "hits"),
      ". To see its hits: frametap snapshots ", info.service(), " --probe ", id));
  return absl::OkStatus();
}

absl::Status Probe(const Arguments& arguments, v1::ProbeKind kind) {
  FRAMETAP_ASSIGN(const v1::AddProbeRequest request, RequestOf(arguments, kind));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  std::optional<StopRequest> stop;
  if (!arguments.background) stop.emplace();
  FRAMETAP_ASSIGN(const v1::AddProbeResponse response, client.AddProbe(request));
  if (!stop) return Leave(arguments, response.probe());
  // The stream then brings the last hits and the summary, or fails as this did.
  stop->Then([&client, id = response.probe().probe().id()] {
    v1::RemoveProbeRequest removal;
    removal.set_probe_id(id);
    client.RemoveProbe(removal).IgnoreError();
  });
  return Follow(arguments, client, response.probe());
}

}  // namespace

absl::Status Watch(const Arguments& arguments) { return Probe(arguments, v1::PROBE_KIND_WATCH); }
absl::Status Trace(const Arguments& arguments) { return Probe(arguments, v1::PROBE_KIND_TRACE); }

}  // namespace frametap::cli
