#include "absl/strings/str_join.h"
#include "client/cli/process_end.h"
#include "client/cli/query.h"
#include "proto/model/options.h"

namespace frametap::cli {
namespace {

std::string StateText(const v1::ProcessInfo& info) {
  if (info.state() == v1::PROCESS_STATE_RUNNING && info.status().paused()) return "paused";
  return EnumWord(v1::ProcessState_Name(info.state()), "PROCESS_STATE_");
}

JsonObject JsonRow(const v1::ProcessInfo& info) {
  JsonObject row;
  AddProcess(info.process(), row);
  AddEnd(info.status().end(), row);
  return row.Add("state", StateText(info))
      .Add("paused", info.status().paused())
      .Add("python", info.process().python())
      .Add("calls", info.process().calls())
      .Add("overhead", info.status().overhead())
      .Add("recorded_share", info.status().recorded_share())
      .Add("dropped", info.status().dropped())
      .Add("start_unix_ns", info.process().start_unix_ns())
      .Add("last_batch_unix_ns", info.last_batch_unix_ns());
}

std::vector<std::string> Cells(const v1::ProcessInfo& info) {
  const v1::Process& process = info.process();
  const Labels labels(process.labels().begin(), process.labels().end());
  return {process.service(),
          process.host(),
          std::to_string(process.pid()),
          info.status().ended() ? EndText(info.status().end()) : StateText(info),
          process.python(),
          process.calls(),
          ShareText(info.status().overhead()),
          ShareText(info.status().recorded_share()),
          CountText(info.status().dropped()),
          TimeText(process.start_unix_ns()),
          absl::StrJoin(labels, ",", absl::PairFormatter("="))};
}

}  // namespace

absl::Status Ps(const Arguments& arguments) {
  v1::ListProcessesRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::ListProcessesResponse response, client.ListProcesses(request));

  Table table({"SERVICE", "HOST", ">PID", "STATE", "PYTHON", "CALLS", ">OVERHEAD", ">RECORDED",
               ">DROPPED", "STARTED", "LABELS"});
  uint32_t shown = 0;
  for (const v1::ProcessInfo& info : response.processes()) {
    arguments.json ? PrintRow(JsonRow(info)) : table.Add(Cells(info));
    if (++shown == arguments.limit) break;
  }
  if (shown == 0) {
    NoteNothing(arguments, "processes");
    Note(arguments, "`frametap run -- COMMAND` starts one with the agent.");
  } else if (!arguments.json) {
    Print(table.Text());
  }
  if (shown < response.process_count()) {
    Note(arguments, CountText(response.process_count() - shown) + " more not shown.");
  }
  return absl::OkStatus();
}

}  // namespace frametap::cli
