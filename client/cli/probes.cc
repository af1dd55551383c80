// `probes`, `probes rm`, `pause` and `resume`.
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/probe_text.h"
#include "client/cli/query.h"
#include "proto/model/options.h"

namespace frametap::cli {
namespace {

JsonObject& AddStatus(const v1::ProbeInfo& info, const v1::ProbeStatus& status,
                      const std::string& reason, JsonObject& row) {
  const bool answered = status.state() != v1::PROBE_STATE_UNSPECIFIED;
  return row.Add("state", ProbeStateText(info, status))
      .Add("reason", reason)
      .Add("functions", status.functions())
      .Add("examined", status.examined())
      .Add("condition_false", status.condition_false())
      .Add("condition_unknown", status.condition_unknown())
      .Add("rate_limited", status.rate_limited())
      .Add("hits", status.hits())
      .Add("examined_share", answered ? status.examined_share() : 1.0);
}

std::string ProcessStateText(const v1::ProbedProcess& process) {
  return EnumWord(v1::ProcessState_Name(process.process_state()), "PROCESS_STATE_");
}

// One for each process, or one alone if there is none.
void PrintRows(const v1::ProbeInfo& info) {
  for (const v1::ProbedProcess& process : info.processes()) {
    JsonObject row = ProbeJson(info);
    AddProcess(process.process(), row);
    row.Add("process_state", ProcessStateText(process));
    PrintRow(AddStatus(info, process.status(), process.reason(), row));
  }
  if (!info.processes().empty()) return;
  JsonObject row = ProbeJson(info).Add("service", info.service()).AddJson("pid", "null");
  PrintRow(AddStatus(info, info.total(), info.reason(), row));
}

std::string CommandText(const v1::ProbeInfo& info) {
  const v1::Probe& probe = info.probe();
  std::string text = absl::StrCat(probe.kind() == v1::PROBE_KIND_TRACE ? "trace " : "watch ",
                                  info.service(), " ", probe.target());
  if (!probe.when().empty()) absl::StrAppend(&text, " when ", probe.when());
  const Labels labels(info.labels().begin(), info.labels().end());
  if (labels.empty()) return text;
  return absl::StrCat(text, " [", absl::StrJoin(labels, ",", absl::PairFormatter("=")), "]");
}

std::string LifeText(const v1::ProbeInfo& info) {
  if (info.owner() == v1::PROBE_OWNER_OPTION) return "From the service's own `watch` option";
  if (info.end() != v1::PROBE_END_UNSPECIFIED) {
    return "Ended at " + TimeText(info.end_unix_ns()) + ", " + ProbeStateText(info, {});
  }
  const bool foreground = info.owner() == v1::PROBE_OWNER_FOREGROUND;
  return (foreground ? "Until its command ends" : "Until " + TimeText(info.expiry_unix_ns())) +
         (info.max_hits() == 0 ? "" : ", or " + Counted(info.max_hits(), "hit", "hits"));
}

void PrintProbe(const v1::ProbeInfo& info) {
  PrintLine(IdText(info.probe().id()) + "  " + CommandText(info));
  PrintLine("  " + LifeText(info) + ": " + TallyText(info));
  Table table({"", "HOST", ">PID", "STATE", ">EXAMINED", ">SHARE", ">HITS", "REASON"});
  for (const v1::ProbedProcess& process : info.processes()) {
    const v1::ProbeStatus& status = process.status();
    const bool gone = !info.settled() && process.process_state() != v1::PROCESS_STATE_RUNNING;
    table.Add({"", process.process().host(), std::to_string(process.process().pid()),
               gone ? "process " + ProcessStateText(process) : ProbeStateText(info, status),
               CountText(status.examined()),
               status.examined() > 0 ? ShareText(status.examined_share()) : "-",
               CountText(status.hits()), process.reason()});
  }
  Print((info.processes().empty() ? "" : table.Text()) + "\n");
}

absl::Status SetPaused(const Arguments& arguments, bool paused) {
  v1::SetPausedRequest request;
  request.set_service(arguments.service);
  request.set_paused(paused);
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::SetPausedResponse response, client.SetPaused(request));
  if (arguments.json) {
    PrintRow(JsonObject()
                 .Add("service", arguments.service)
                 .Add("paused", paused)
                 .Add("processes", response.processes())
                 .Add("confirmed", response.confirmed()));
  } else {
    PrintLine(absl::StrCat(paused ? "Paused '" : "Resumed '", arguments.service,
                           "': ", response.confirmed(), " of ",
                           Counted(response.processes(), "process", "processes"), " confirmed."));
  }
  if (response.confirmed() < response.processes()) {
    Note(arguments, "The others will follow when they can; `frametap ps` shows their state.");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Probes(const Arguments& arguments) {
  v1::ListProbesRequest request;
  request.set_service(arguments.service);
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::ListProbesResponse response, client.ListProbes(request));
  for (const v1::ProbeInfo& info : response.probes()) {
    arguments.json ? PrintRows(info) : PrintProbe(info);
  }
  if (response.probes().empty()) Note(arguments, "No probes. `frametap watch` arms one.");
  if (const uint64_t more = response.probe_count() - response.probes_size(); more > 0) {
    Note(arguments, CountText(more) + " more not shown.");
  }
  for (const std::string& service : response.paused_services()) {
    Note(arguments,
         absl::StrCat("'", service, "' is paused until `frametap resume ", service, "`."));
  }
  return absl::OkStatus();
}

absl::Status RemoveProbe(const Arguments& arguments) {
  v1::RemoveProbeRequest request;
  FRAMETAP_ASSIGN(const uint64_t id, ParseId(arguments.probe_id, "probes"));
  request.set_probe_id(id);
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::RemoveProbeResponse response, client.RemoveProbe(request));
  arguments.json ? PrintRows(response.probe()) : PrintLine(EndText(response.probe()));
  return absl::OkStatus();
}

absl::Status Pause(const Arguments& arguments) { return SetPaused(arguments, true); }
absl::Status Resume(const Arguments& arguments) { return SetPaused(arguments, false); }

}  // namespace frametap::cli
