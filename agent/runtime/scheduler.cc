#include "agent/hook/recorder.h"

#include "agent/runtime/scheduler.h"

#include <algorithm>

#include "agent/buffer/clock.h"
#include "agent/hook/call_hooks.h"
#include "agent/hook/output.h"

namespace frametap::runtime {
namespace {

using buffer::NowNs;

}  // namespace

Scheduler::Scheduler(const Options& options, uint64_t start_ticks, uint64_t seed, bool paused)
    : mode_(options.calls), paused_(paused), budget_(options.budget, seed) {
  edge_.ticks = start_ticks;
  PlanWindow(NowNs());
  EnterPhase(true);
}

bool Scheduler::IsRecordingRequested() const {
  return hook::output->header().recording_id.load(std::memory_order_acquire) != last_recording_id_;
}

bool Scheduler::IsOverspent() const {
  return phases_[phase_].recording && hook::Stream::IsAlarmed();
}

int64_t Scheduler::due_ns() const {
  if (IsRecordingRequested() || IsOverspent()) return 0;
  return phase_start_ns_ + phases_[phase_].length_ns;
}

void Scheduler::Step(bool paused, int64_t other_cost_ns) {
  meter_.CountOther(other_cost_ns);
  const int64_t now_ns = NowNs();
  const bool toggled = std::exchange(paused_, paused) != paused;
  if (!toggled && now_ns < due_ns()) return;
  if (paused || toggled) hook::CountLoss(buffer::Loss::kPaused);
  const int64_t cpu_before_ns = buffer::ReadClockNs(CLOCK_THREAD_CPUTIME_ID);
  if (phases_[phase_].recording) recorded_ns_ += now_ns - phase_start_ns_;
  hook::CheckHooks();

  const bool overspent = IsOverspent();
  const bool ends_window =
      overspent || toggled || IsRecordingRequested() || phase_ + 1 == phases_.size();
  if (ends_window) {
    EndWindow(now_ns, overspent);
    PlanWindow(now_ns);
  } else {
    ++phase_;
  }
  EnterPhase(ends_window);
  meter_.CountOther(buffer::ReadClockNs(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
}

void Scheduler::Finish() {
  const int64_t now_ns = NowNs();
  hook::CheckHooks();
  EndWindow(now_ns, false);
  edge_.recording_id = 0;
  WriteEdge(false, true);
}

void Scheduler::EndWindow(int64_t now_ns, bool cut_short) {
  const CostMeter::Reading reading =
      meter_.Read(now_ns - window_start_ns_, std::exchange(recorded_ns_, 0));
  edge_.cost_ns += static_cast<uint64_t>(reading.usage.cost_ns);
  edge_.displaced_ns += static_cast<uint64_t>(reading.displaced_ns);
  // A recording was asked for, so the windows after it need not pay for it.
  if (edge_.recording_id == 0) budget_.Charge(reading.usage, cut_short);
}

void Scheduler::PlanWindow(int64_t now_ns) {
  if (IsRecordingRequested()) {
    const buffer::Header& header = hook::output->header();
    edge_.recording_id = last_recording_id_ = header.recording_id;
    const uint64_t length_ns =
        std::min<uint64_t>(header.recording_ns, kMaxRecordingSeconds * buffer::kNsPerSecond);
    recording_end_ns_ = now_ns + static_cast<int64_t>(length_ns);
  } else if (now_ns >= recording_end_ns_) {
    edge_.recording_id = 0;
  }

  const bool raw = edge_.recording_id != 0;
  const bool budgeted = !raw && !paused_ && mode_ == CallMode::kAuto;
  if (raw) {
    phases_ = {{!paused_, std::min(kWindowNs, recording_end_ns_ - now_ns)}};
  } else if (budgeted) {
    phases_ = budget_.PlanWindow();
  } else {
    phases_ = {{!paused_ && mode_ == CallMode::kAll, kWindowNs}};
  }
  edge_.unprofiled = paused_ || mode_ == CallMode::kOff ? 1 : 0;
  phase_ = 0;
  window_start_ns_ = now_ns;
  hook::Stream::SetAlarm(budgeted ? meter_.WordsAfterSpending(budget_.allowance_ns()) : UINT64_MAX);
  hook::output->UseAllChunks(raw);
}

void Scheduler::EnterPhase(bool ends_window) {
  WriteEdge(phases_[phase_].recording, ends_window);
  phase_start_ns_ = NowNs();
}

void Scheduler::WriteEdge(bool recording, bool ends_window) {
  if (recording && edge_.recording == 0) {
    meter_.CountSpell();
    hook::InstallCallHook();
  }
  {
    const cpython::OtherThreadsHeld held;
    const uint64_t ticks = buffer::Ticks();
    if (edge_.recording == 0) edge_.unrecorded_ticks += ticks - edge_.ticks;
    edge_.ticks = ticks;
    edge_.recording = recording ? 1 : 0;
    edge_.ends_window = ends_window ? 1 : 0;
    hook::WriteEdge(held, edge_, hook::call_hook == hook::CallHook::kEvaluator);
  }
  if (!recording) hook::RemoveCallHook();
  if (ends_window) hook::output->header().reader_bell.Ring();
}

}  // namespace frametap::runtime
