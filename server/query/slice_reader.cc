#include "server/query/slice_reader.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "proto/wire/status.h"
#include "proto/wire/trace_codec.h"
#include "server/query/function_directory.h"
#include "server/query/recordings.h"
#include "server/query/selection.h"

namespace frametap {
namespace {

// Joins the blocks of one thread after another.
class BlockJoiner {
 public:
  BlockJoiner(Store& store, SliceVisitor& visitor) : functions_(store), visitor_(visitor) {}

  absl::Status Add(const v1::TraceBlock& block) {
    FRAMETAP_TRY(functions_.Load(block.function_ids()));
    std::vector<const v1::Function*> functions;
    for (const uint64_t id : block.function_ids()) functions.push_back(&functions_[id]);
    // The slices that the last block left open go on for as long as this one repeats them.
    bool repeating = block.continues();
    size_t depth = 0;
    TraceBlockReader reader(block);
    for (TraceEvent event{}; reader.Next(&event);) {
      repeating = repeating && event.kind == v1::EVENT_KIND_ENTER && depth < open_.size() &&
                  open_[depth] == functions[event.operand];
      if (!repeating) CloseDownTo(depth, v1::EVENT_KIND_LEAVE);
      now_ns_ = std::max(now_ns_, event.unix_ns);
      if (OpensFrame(event.kind)) {
        if (!repeating) {
          visitor_.Open(*open_.emplace_back(functions[event.operand]), event.kind, now_ns_);
        }
        ++depth;
      } else if (ClosesFrame(event.kind)) {
        CloseDownTo(--depth, event.kind);
      } else {
        const bool is_line = event.kind == v1::EVENT_KIND_LINE;
        visitor_.Mark(is_line ? absl::StrCat("line ", event.operand) : "exception", now_ns_);
      }
      FRAMETAP_TRY(visitor_.Flush(/*at_end=*/false));
    }
    return reader.status();
  }

  void EndThread() {
    CloseDownTo(0, v1::EVENT_KIND_LEAVE);
    now_ns_ = 0;
  }

 private:
  void CloseDownTo(size_t depth, v1::EventKind how) {
    for (; open_.size() > depth; open_.pop_back()) visitor_.Close(how, now_ns_);
  }

  FunctionDirectory functions_;
  SliceVisitor& visitor_;
  std::vector<const v1::Function*> open_;
  int64_t now_ns_ = 0;
};

// Says in `summary` which recording is meant, and what it lacks.
absl::Status AssessRecording(Store& store, const std::string& service, uint64_t id,
                             v1::ExportSummary& summary) {
  FRAMETAP_ASSIGN(v1::Recording recording, FindRecording(store, service, id));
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

absl::Status ReadBlocks(Store& store, const Filter& filter, Interrupt interrupt,
                        SliceVisitor& visitor, v1::ExportSummary& summary) {
  FRAMETAP_ASSIGN(const std::vector<Agent> agents,
                  store.ReadAgents({.service = filter.service}, AgentScope::kAll));
  absl::flat_hash_map<uint64_t, v1::Process> processes;
  for (const Agent& agent : agents) processes[agent.process.agent_id()] = agent.process;

  BlockJoiner joiner(store, visitor);
  uint64_t last_agent = 0;
  uint64_t last_thread = 0;
  const auto read = [&](uint64_t agent, const v1::TraceBlock& block) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    if (agent != last_agent || block.thread_id() != last_thread) {
      joiner.EndThread();
      if (std::exchange(last_agent, agent) != agent) {
        FRAMETAP_TRY(visitor.StartProcess(processes[agent]));
        summary.set_processes(summary.processes() + 1);
      }
      visitor.StartThread(last_thread = block.thread_id());
      summary.set_threads(summary.threads() + 1);
    }
    summary.set_events(summary.events() + block.event_count());
    FRAMETAP_TRY(joiner.Add(block));
    return true;
  };
  FRAMETAP_TRY(store.ScanTraceBlocks(filter, summary.recording_id(), read));
  if (summary.events() == 0) {
    return absl::NotFoundError(
        "there are no events. Run `frametap record` while the service is making calls");
  }
  joiner.EndThread();
  return visitor.Flush(/*at_end=*/true);
}

}  // namespace

absl::StatusOr<v1::ExportSummary> ReadSlices(Store& store, const v1::Selection& selection,
                                             uint64_t recording_id, Interrupt interrupt,
                                             SliceVisitor& visitor) {
  FRAMETAP_ASSIGN(Filter filter, ToServiceFilter(store, selection));
  v1::ExportSummary summary;
  if (recording_id == 0 && (selection.since_unix_ns() != 0 || selection.until_unix_ns() != 0)) {
    FRAMETAP_ASSIGN(*summary.mutable_quality(), Assess(store, filter, Subject::kCalls, interrupt));
  } else {
    filter.since_unix_ns = selection.since_unix_ns();  // A recording may be of any age.
    FRAMETAP_TRY(AssessRecording(store, selection.service(), recording_id, summary));
  }
  FRAMETAP_TRY(ReadBlocks(store, filter, interrupt, visitor, summary));
  return summary;
}

}  // namespace frametap
