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

// A process that has just started, or whose collector has, takes this long to be heard of.
constexpr std::chrono::seconds kFirstProcessWait(2);
constexpr std::chrono::seconds kLastEventsWait(10);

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
    end_ = Clock::now() + duration_;
    const absl::Status status = Conduct(interrupt);
    if (!status.ok()) StopAgents();
    FRAMETAP_TRY(UpdateGaps(store_, recording_));
    FRAMETAP_TRY(SaveRecording(store_, recording_));
    FRAMETAP_TRY(status);
    // Once its time is up, the order may be that of the next recording.
    if (Clock::now() < end_) FRAMETAP_TRY(WithdrawOrder(store_, filter_.service));
    return recording_;
  }

 private:
  absl::Status AwaitFirstProcess(Interrupt interrupt) {
    for (const auto deadline = Clock::now() + kFirstProcessWait; Clock::now() < deadline;) {
      FRAMETAP_TRY(interrupt());
      FRAMETAP_TRY(Enrol());
      if (!enrolled_.empty()) return absl::OkStatus();
      std::this_thread::sleep_for(PollInterval(store_));
    }
    return absl::FailedPreconditionError(absl::StrCat(
        "no process of '", filter_.service, "'", filter_.labels.empty() ? "" : " with these labels",
        " is running; `frametap ps` shows their state"));
  }

  absl::Status Conduct(Interrupt interrupt) {
    size_t published = 0;
    for (nanoseconds left = duration_; left > -kLastEventsWait; left = end_ - Clock::now()) {
      if (left.count() > 0) {
        FRAMETAP_TRY(Enrol());
        messenger_.Tell(recording_, left);
        if (std::exchange(published, enrolled_.size()) != enrolled_.size()) {
          FRAMETAP_TRY(PublishOrder(store_, recording_));
        }
      }
      std::this_thread::sleep_for(PollInterval(store_));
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
      if (enrolled_.insert(id).second) {
        *recording_.add_processes()->mutable_process() = agent.process;
      }
    }
    return absl::OkStatus();
  }

  void StopAgents() {
    v1::Recording stop = recording_;
    stop.set_id(NewId());
    stop.set_start_unix_ns(absl::GetCurrentTimeNanos());
    stop.clear_duration_ns();
    messenger_.Tell(stop, {});
    // If the store has failed, the others stop when their time is up.
    PublishOrder(store_, stop).IgnoreError();
  }

  Store& store_;
  Switchboard& switchboard_;
  const Filter filter_;
  const nanoseconds duration_;
  Clock::time_point end_;
  v1::Recording recording_;
  absl::flat_hash_set<uint64_t> enrolled_;
  Messenger messenger_{switchboard_};
};

}  // namespace

absl::StatusOr<v1::RecordResponse> Recorder::Record(const v1::RecordRequest& request,
                                                    Interrupt interrupt) {
  if (request.duration_ns() == 0 || request.duration_ns() > kMaxRecordingSeconds * 1'000'000'000) {
    return absl::InvalidArgumentError(absl::StrCat("a recording lasts more than 0 and at most ",
                                                   kMaxRecordingSeconds, " seconds"));
  }
  FRAMETAP_ASSIGN(Filter filter, FleetFilter(store_, request.service(), request.labels()));

  FRAMETAP_ASSIGN(const bool busy, HasRunningOrder(store_, filter.service));
  if (const std::lock_guard lock(mutex_);
      busy || !busy_services_.insert(request.service()).second) {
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
