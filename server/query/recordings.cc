#include "server/query/recordings.h"

#include <algorithm>
#include <functional>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "proto/wire/status.h"
#include "server/query/selection.h"

namespace frametap {
namespace {

// An agent starts a little after it is told to, and its clock may differ a little from ours.
constexpr int64_t kSlackNs = 1'000'000'000;

}  // namespace

absl::Status SaveRecording(Store& store, const v1::Recording& recording) {
  return store.PutEntry(Registry::kRecordings, recording.service(), recording.id(),
                        recording.SerializeAsString());
}

absl::StatusOr<std::vector<v1::Recording>> ListRecordings(Store& store,
                                                          const std::string& service) {
  FRAMETAP_ASSIGN(const std::vector<std::string> entries,
                  store.ReadEntries(Registry::kRecordings, service));
  std::vector<v1::Recording> recordings;
  for (const std::string& entry : entries) {
    if (!recordings.emplace_back().ParseFromString(entry)) {
      return absl::DataLossError("a recording is damaged");
    }
  }
  std::ranges::sort(recordings, std::greater(), &v1::Recording::start_unix_ns);
  return recordings;
}

absl::StatusOr<v1::Recording> FindRecording(Store& store, const std::string& service, uint64_t id) {
  FRAMETAP_ASSIGN(const std::vector<v1::Recording> recordings, ListRecordings(store, service));
  if (recordings.empty()) {
    return absl::NotFoundError(absl::StrFormat(
        "'%s' has no recording. Make one with `frametap record %s`", service, service));
  }
  const auto found =
      id == 0 ? recordings.begin() : std::ranges::find(recordings, id, &v1::Recording::id);
  if (found != recordings.end()) return *found;
  return absl::NotFoundError(absl::StrFormat("'%s' has no recording %x; its latest is %x", service,
                                             id, recordings.front().id()));
}

absl::Status UpdateProgress(Store& store, v1::Recording& recording) {
  // Agents first: once one is seen to have ended, all its blocks are there to be counted.
  FRAMETAP_ASSIGN(const std::vector<Agent> agents,
                  store.ReadAgents({.service = recording.service()}, AgentScope::kNotEnded));
  absl::flat_hash_set<uint64_t> not_ended;
  for (const Agent& agent : agents) not_ended.insert(agent.process.agent_id());
  FRAMETAP_ASSIGN(auto parts, store.ReadRecordingParts(recording.id()));
  for (v1::RecordedProcess& process : *recording.mutable_processes()) {
    const RecordingPart& part = parts[process.process().agent_id()];
    process.set_events(part.events);
    process.set_bytes(part.bytes);
    if (part.finished) {
      process.set_state(v1::RECORDING_STATE_FINISHED);
    } else if (!not_ended.contains(process.process().agent_id())) {
      process.set_state(v1::RECORDING_STATE_ENDED);
    }
  }
  return absl::OkStatus();
}

absl::Status UpdateGaps(Store& store, v1::Recording& recording) {
  absl::flat_hash_map<uint64_t, v1::RecordedProcess*> by_agent;
  for (v1::RecordedProcess& process : *recording.mutable_processes()) {
    process.clear_gaps();
    by_agent[process.process().agent_id()] = &process;
  }
  const int64_t end = recording.start_unix_ns() + static_cast<int64_t>(recording.duration_ns());
  const Filter during{.service = recording.service(),
                      .since_unix_ns = recording.start_unix_ns() - kSlackNs,
                      .until_unix_ns = end + kSlackNs};
  return ScanGapsOf(store, during, Subject::kCalls, [&](uint64_t agent_id, const v1::Gap& gap) {
    const auto process = by_agent.find(agent_id);
    if (process != by_agent.end()) AddGap(gap, *process->second->mutable_gaps());
    return true;
  });
}

absl::StatusOr<uint32_t> AssessRecording(Store& store, v1::Recording& recording,
                                         v1::Quality& quality) {
  FRAMETAP_TRY(UpdateProgress(store, recording));
  FRAMETAP_TRY(UpdateGaps(store, recording));
  uint32_t unfinished = 0;
  for (const v1::RecordedProcess& process : recording.processes()) {
    if (!IsComplete(process)) ++unfinished;
    for (const v1::Gap& gap : process.gaps()) AddGap(gap, *quality.mutable_gaps());
  }
  return unfinished;
}

bool IsComplete(const v1::RecordedProcess& process) {
  return process.state() == v1::RECORDING_STATE_FINISHED ||
         process.state() == v1::RECORDING_STATE_ENDED;
}

}  // namespace frametap
