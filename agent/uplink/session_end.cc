// A session's last batch: how the process ended, and what it was doing if it crashed.
#include "agent/uplink/session.h"

#include <chrono>
#include <thread>

#include "agent/uplink/crash_builder.h"

namespace frametap::uplink {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kPause = std::chrono::milliseconds(2);
constexpr auto kHeartbeat = std::chrono::milliseconds(500);
// A host may finalise Python and run on.
constexpr auto kLongestShutdown = std::chrono::seconds(10);
// By this age of its process an uplink has reached a collector that is up.
constexpr uint64_t kConnectedByNs = 2 * buffer::kNsPerSecond;

}  // namespace

Evidence Session::GatherEvidence() {
  const buffer::Header& header = reader_->header();
  // The kernel first: whatever the process wrote before it died is then there to read.
  Evidence evidence{.pid = header.identity.pid, .fate = watch_.Look()};
  evidence.finished = header.finished != 0;
  evidence.farewell = header.ending.farewell;
  evidence.exit_code = header.ending.exit_code;
  evidence.fault_state = header.ending.fault_state;
  evidence.fault = header.ending.fault;
  const uint64_t end_ticks = evidence.fate.ticks.value_or(buffer::Ticks());
  evidence.fault_age_ns = scale_.Ns(end_ticks - std::min(evidence.fault.ticks, end_ticks));
  return evidence;
}

void Session::End() {
  // Only a stack that the hooks have kept up to the end is the stack at the end.
  const Folder::Stacks stacks = calls_.StacksIfRecordedSince(blind_ticks_);
  const std::vector<v1::Snapshot> in_flight = snapshots_.LatestInFlight();
  calls_.Finish();
  snapshots_.Finish();

  Evidence evidence = GatherEvidence();
  const Clock::time_point start = Clock::now();
  for (Clock::time_point sent = start;
       IsWorthWaiting(evidence) && !IsAwaited() && Clock::now() - start < kLongestShutdown;
       evidence = GatherEvidence()) {
    if (Clock::now() - sent > kHeartbeat) {
      Send();
      sent = Clock::now();
    }
    std::this_thread::sleep_for(kPause);
  }

  Verdict verdict = Judge(evidence);
  if (verdict.is_crash) {
    v1::Crash& crash = *batch_.mutable_crash();
    const uint64_t end_ticks = std::clamp(
        verdict.died_of_fault ? evidence.fault.ticks : evidence.fate.ticks.value_or(UINT64_MAX),
        std::min(reader_->identity().start_ticks, buffer::Ticks()), buffer::Ticks());
    crash.set_unix_ns(scale_.UnixNs(end_ticks));
    crash.mutable_calls_in_flight()->Add(in_flight.begin(), in_flight.end());
    CrashBuilder builder(functions_, options_, crash);
    if (verdict.died_of_fault &&
        !(ReadDefinitions() && builder.AddCaughtStacks(reader_->CopyCrashStacks()) &&
          reader_->header().ending.stacks_are_complete != 0)) {
      AddDetail("not all of its stacks could be read", verdict.end);
    }
    for (const auto& [thread_id, stack] : stacks) builder.AddRecordedStack(thread_id, stack);
    builder.AddLastCalls(*reader_, scale_, end_ticks);
  }
  *batch_.mutable_status()->mutable_end() = std::move(verdict.end);
  batch_.mutable_status()->set_ended(true);
  Send();
  if (IsAwaited()) ConfirmDelivery();
}

bool Session::IsAwaited() const {
  return reader_->identity().pid == 1 && reader_->header().ending.waits_for_delivery != 0;
}

void Session::ConfirmDelivery() {
  const bool is_young =
      scale_.Ns(buffer::Ticks() - reader_->identity().start_ticks) < kConnectedByNs;
  const auto deadline = Clock::now() + std::chrono::nanoseconds(buffer::kLongestDeliveryNs);
  while (!backlog_.IsEmpty() && (is_young || backlog_.IsConnected()) && Clock::now() < deadline) {
    std::this_thread::sleep_for(kPause);
  }
  reader_->header().ending.delivered.Ring();
}

}  // namespace frametap::uplink
