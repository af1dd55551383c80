#include "proto/wire/status.h"
#include "server/query/answers.h"
#include "server/query/perfetto_writer.h"
#include "server/query/recordings.h"
#include "server/query/selection.h"

namespace frametap {
namespace {

// Says in `summary` which recording is meant, and what it lacks.
absl::Status AssessRecording(Store& store, const v1::ExportRequest& request,
                             v1::ExportSummary& summary) {
  FRAMETAP_ASSIGN(v1::Recording recording,
                  FindRecording(store, request.selection().service(), request.recording_id()));
  FRAMETAP_TRY(UpdateProgress(store, recording));
  FRAMETAP_TRY(UpdateGaps(store, recording));
  summary.set_recording_id(recording.id());
  for (const v1::RecordedProcess& process : recording.processes()) {
    if (!IsComplete(process)) summary.set_unfinished_processes(summary.unfinished_processes() + 1);
    for (const v1::Gap& gap : process.gaps()) {
      AddGap(gap, *summary.mutable_quality()->mutable_gaps());
    }
  }
  return absl::OkStatus();
}

absl::Status WriteTrace(Store& store, const Filter& filter, Interrupt interrupt,
                        Sink<std::string> sink, v1::ExportSummary& summary) {
  FRAMETAP_ASSIGN(const std::vector<Agent> agents,
                  store.ReadAgents({.service = filter.service}, AgentScope::kAll));
  absl::flat_hash_map<uint64_t, v1::Process> processes;
  for (const Agent& agent : agents) processes[agent.process.agent_id()] = agent.process;

  PerfettoWriter writer(store, sink);
  uint64_t last_agent = 0;
  uint64_t last_thread = 0;
  const auto write = [&](uint64_t agent, const v1::TraceBlock& block) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    if (agent != last_agent) {
      writer.StartProcess(processes[agent]);
      summary.set_processes(summary.processes() + 1);
    }
    if (agent != last_agent || block.thread_id() != last_thread) {
      writer.StartThread(block.thread_id());
      summary.set_threads(summary.threads() + 1);
    }
    last_agent = agent;
    last_thread = block.thread_id();
    summary.set_events(summary.events() + block.event_count());
    FRAMETAP_TRY(writer.Add(block));
    return true;
  };
  FRAMETAP_TRY(store.ScanTraceBlocks(filter, summary.recording_id(), write));
  if (summary.events() > 0) return writer.Finish();
  return absl::NotFoundError(
      "there are no events to export. Run `frametap record` while the service is making calls");
}

}  // namespace

absl::Status Export(Store& store, const v1::ExportRequest& request, Interrupt interrupt,
                    Sink<v1::ExportResponse> sink) {
  if (request.format() != v1::EXPORT_FORMAT_PERFETTO) {
    return absl::InvalidArgumentError("the format must be EXPORT_FORMAT_PERFETTO");
  }
  const v1::Selection& selection = request.selection();
  FRAMETAP_ASSIGN(Filter filter, ToServiceFilter(store, selection));
  v1::ExportResponse last;
  v1::ExportSummary& summary = *last.mutable_summary();
  if (request.recording_id() == 0 &&
      (selection.since_unix_ns() != 0 || selection.until_unix_ns() != 0)) {
    FRAMETAP_ASSIGN(*summary.mutable_quality(), Assess(store, filter, Subject::kCalls, interrupt));
  } else {
    filter.since_unix_ns = selection.since_unix_ns();  // A recording may be of any age.
    FRAMETAP_TRY(AssessRecording(store, request, summary));
  }
  const auto send = [&sink](const std::string& piece) {
    v1::ExportResponse response;
    response.set_data(piece);
    return sink(response);
  };
  FRAMETAP_TRY(WriteTrace(store, filter, interrupt, send, summary));
  return sink(last);
}

}  // namespace frametap
