#include "server/query/timeline.h"

#include <algorithm>

#include "proto/wire/status.h"
#include "server/query/recordings.h"
#include "server/query/selection.h"
#include "server/query/timeline_tracks.h"

namespace frametap {
namespace {

constexpr size_t kMaxRecordings = 100;
constexpr size_t kMaxProbedCalls = 2000;

void Describe(const v1::Recording& recording, v1::TimelineRecording& out) {
  out.set_id(recording.id());
  out.set_start_unix_ns(recording.start_unix_ns());
  out.set_duration_ns(recording.duration_ns());
}

// The time of its first event. The recording's own start is by another clock, the collector's.
absl::StatusOr<int64_t> FindOrigin(Store& store, const Filter& filter, uint64_t recording_id,
                                   Interrupt interrupt) {
  int64_t origin = kEndOfTime;
  const auto look = [&](uint64_t /*agent*/, const v1::TraceBlock& block) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    origin = std::min(origin, block.start_unix_ns());
    return true;
  };
  FRAMETAP_TRY(store.ScanTraceBlocks(filter, recording_id, look));
  return origin;
}

absl::Status AddProbedCalls(Store& store, const Filter& during, Interrupt interrupt,
                            TimelineTracks& tracks, v1::GetTimelineResponse& response) {
  size_t count = 0;
  const auto is_call = [&](const v1::Snapshot& snapshot) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    return snapshot.trigger() == v1::TRIGGER_UNSPECIFIED;
  };
  const auto add = [&](const StoredSnapshot& call) -> absl::StatusOr<bool> {
    response.set_more_probed_calls(++count > kMaxProbedCalls);
    if (response.more_probed_calls()) return false;
    FRAMETAP_TRY(tracks.AddProbedCall(call));
    return true;
  };
  return store.ScanSnapshots(during, is_call, add);
}

}  // namespace

absl::StatusOr<v1::GetTimelineResponse> GetTimeline(Store& store,
                                                    const v1::GetTimelineRequest& request,
                                                    Interrupt interrupt) {
  if (request.to_ns() != 0 && request.to_ns() <= request.from_ns()) {
    return absl::InvalidArgumentError("to_ns must be after from_ns, or zero for no end");
  }
  FRAMETAP_ASSIGN(const Filter selected, ToServiceFilter(store, request.selection()));
  Filter filter{.service = selected.service, .labels = selected.labels};
  FRAMETAP_ASSIGN(v1::Recording recording,
                  FindRecording(store, filter.service, request.recording_id()));
  v1::GetTimelineResponse response;
  Describe(recording, *response.mutable_recording());
  FRAMETAP_ASSIGN(const std::vector<v1::Recording> all, ListRecordings(store, filter.service));
  for (const v1::Recording& other : std::span(all).first(std::min(all.size(), kMaxRecordings))) {
    Describe(other, *response.add_recordings());
  }
  FRAMETAP_ASSIGN(const uint32_t unfinished,
                  AssessRecording(store, recording, *response.mutable_quality()));
  response.set_unfinished_processes(unfinished);

  FRAMETAP_ASSIGN(const int64_t origin, FindOrigin(store, filter, recording.id(), interrupt));
  if (origin == kEndOfTime) return response;
  TimelineTracks tracks(store, request, origin, response);
  const auto add = [&](uint64_t agent_id, const v1::TraceBlock& block) -> absl::StatusOr<bool> {
    FRAMETAP_TRY(interrupt());
    FRAMETAP_TRY(tracks.AddBlock(agent_id, block));
    return true;
  };
  FRAMETAP_TRY(store.ScanTraceBlocks(filter, recording.id(), add));

  FRAMETAP_ASSIGN(const std::vector<Agent> agents, store.ReadAgents(filter, AgentScope::kAll));
  absl::flat_hash_map<uint64_t, v1::Process> processes;
  for (const Agent& agent : agents) processes[agent.process.agent_id()] = agent.process;
  filter.since_unix_ns = origin;
  filter.until_unix_ns = origin + static_cast<int64_t>(response.end_ns()) + 1;
  FRAMETAP_TRY(AddProbedCalls(store, filter, interrupt, tracks, response));
  tracks.Finish(std::move(processes));
  return response;
}

}  // namespace frametap
