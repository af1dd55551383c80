#include "server/control/recorder.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/model/limits.h"
#include "proto/wire/status.h"
#include "server/control/fleet.h"
#include "server/query/recordings.h"

namespace frametap {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

constexpr std::chrono::milliseconds kRecordingPoll(50);
// A process that has just started, or whose collector has, takes this long to be heard of.
constexpr std::chrono::seconds kFirstProcessWait(2);
constexpr std::chrono::seconds kLastEventsWait(10);

void SendStart(CommandLine& line, uint64_t agent_id, uint64_t recording_id, nanoseconds duration) {
  v1::Command command;
  command.set_agent_id(agent_id);
  command.mutable_start_recording()->set_recording_id(recording_id);
  command.mutable_start_recording()->set_duration_ns(duration.count());
  line.Send(command);
}

// One recording, from the search for processes to its last events.
class Session {
 public:
  Session(Store& store, Switchboard& switchboard, Filter filter, nanoseconds duration)
      : store_(store), switchboard_(switchboard), filter_(std::move(filter)), duration_(duration) {
    recording_.set_id(NewId());
    recording_.set_service(filter_.service);
    recording_.set_duration_ns(duration.count());
  }

  absl::StatusOr<v1::Recording> Run(Interrupt interrupt) {
    FRAMETAP_TRY(AwaitFirstProcess(interrupt));
    recording_.set_start_unix_ns(absl::GetCurrentTimeNanos());
    FRAMETAP_TRY(SaveRecording(store_, recording_));
    const absl::Status status = Conduct(interrupt);
    if (!status.ok()) StopAgents();
    FRAMETAP_TRY(UpdateGaps(store_, recording_));
    FRAMETAP_TRY(SaveRecording(store_, recording_));
    FRAMETAP_TRY(status);
    return recording_;
  }

 private:
  absl::Status AwaitFirstProcess(Interrupt interrupt) {
    for (const auto deadline = Clock::now() + kFirstProcessWait; Clock::now() < deadline;) {
      FRAMETAP_TRY(interrupt());
      FRAMETAP_TRY(Enrol());
      if (!told_on_.empty()) return absl::OkStatus();
      std::this_thread::sleep_for(kRecordingPoll);
    }
    return absl::FailedPreconditionError(absl::StrCat(
        "no process of '", filter_.service, "'", filter_.labels.empty() ? "" : " with these labels",
        " is running; `frametap ps` shows their state"));
  }

  absl::Status Conduct(Interrupt interrupt) {
    const auto end = Clock::now() + duration_;
    for (nanoseconds left = duration_; left > -kLastEventsWait; left = end - Clock::now()) {
      if (left.count() > 0) {
        FRAMETAP_TRY(Enrol());
        TellAgents(left);
      }
      std::this_thread::sleep_for(kRecordingPoll);
      FRAMETAP_TRY(interrupt());
      FRAMETAP_TRY(UpdateProgress(store_, recording_));
      if (std::all_of(recording_.processes().begin(), recording_.processes().end(), IsComplete)) {
        return absl::OkStatus();
      }
    }
    for (v1::RecordedProcess& process : *recording_.mutable_processes()) {
      if (!IsComplete(process)) process.set_state(v1::RECORDING_STATE_TIMED_OUT);
    }
    return absl::OkStatus();
  }

  absl::Status Enrol() {
    FRAMETAP_ASSIGN(const std::vector<Agent> agents, ReadLiveAgents(store_, switchboard_, filter_));
    for (const Agent& agent : agents) {
      const uint64_t id = agent.process.agent_id();
      if (told_on_.try_emplace(id).second) {
        *recording_.add_processes()->mutable_process() = agent.process;
      }
    }
    return absl::OkStatus();
  }

  // An agent on a new line is told again, since the command may have gone down with the old one.
  void TellAgents(nanoseconds left) {
    for (auto& [agent_id, told_on] : told_on_) {
      const std::shared_ptr<CommandLine> line = switchboard_.LineTo(agent_id);
      if (line == nullptr || line == told_on.lock()) continue;
      SendStart(*line, agent_id, recording_.id(), left);
      told_on = line;
    }
  }

  // A recording ends when the next starts, so this starts one of no length.
  void StopAgents() {
    const uint64_t next_id = NewId();
    for (const auto& [agent_id, told_on] : told_on_) {
      if (const auto line = switchboard_.LineTo(agent_id)) SendStart(*line, agent_id, next_id, {});
    }
  }

  Store& store_;
  Switchboard& switchboard_;
  const Filter filter_;
  const nanoseconds duration_;
  v1::Recording recording_;
  absl::flat_hash_map<uint64_t, std::weak_ptr<CommandLine>> told_on_;  // By agent id.
};

}  // namespace

absl::StatusOr<v1::RecordResponse> Recorder::Record(const v1::RecordRequest& request,
                                                    Interrupt interrupt) {
  if (request.duration_ns() == 0 || request.duration_ns() > kMaxRecordingSeconds * 1'000'000'000) {
    return absl::InvalidArgumentError(absl::StrCat("a recording lasts more than 0 and at most ",
                                                   kMaxRecordingSeconds, " seconds"));
  }
  FRAMETAP_ASSIGN(Filter filter, FleetFilter(store_, request.service(), request.labels()));

  if (const std::lock_guard lock(mutex_); !busy_services_.insert(request.service()).second) {
    return absl::FailedPreconditionError(absl::StrCat(
        "'", request.service(), "' is being recorded already. Try again when that has finished"));
  }
  const absl::Cleanup release = [&] {
    const std::lock_guard lock(mutex_);
    busy_services_.erase(request.service());
  };
  Session session(store_, switchboard_, std::move(filter), nanoseconds(request.duration_ns()));
  v1::RecordResponse response;
  FRAMETAP_ASSIGN(*response.mutable_recording(), session.Run(interrupt));
  return response;
}

}  // namespace frametap
