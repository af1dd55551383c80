#include "agent/uplink/call_reporter.h"

#include <algorithm>

#include "agent/uplink/profile_builder.h"
#include "proto/wire/profile_codec.h"

namespace frametap::uplink {
namespace {

// The status is a moving average over about this long.
constexpr double kRecentNs = 5e9;
// The cost of the hooks is modelled, so the correction for it is bounded.
constexpr double kMostDisplaced = 0.75;

}  // namespace

CallReporter::CallReporter(const FunctionTable& functions, const TickScale& scale,
                           uint64_t start_ticks, v1::Batch& batch)
    : functions_(functions),
      scale_(scale),
      batch_(batch),
      folder_(functions, scale, start_ticks, [this](const buffer::Edge& edge) { OnEdge(edge); }),
      random_(start_ticks) {}

bool CallReporter::Read(std::span<const uint64_t> words, uint64_t& thread_id) {
  const bool intact = folder_.Fold(words, thread_id);
  if (folder_.IsTreeFull()) EndWindowAtLastEvent();
  return intact;
}

void CallReporter::OnEdge(const buffer::Edge& edge) {
  last_edge_ = edge;
  if (!window_start_) {
    window_start_ = edge;
    recorded_share_ = edge.recording != 0 ? 1 : 0;
  } else if (edge.ends_window != 0) {
    EndWindow(edge);
  }
  SetRecording(edge.recording_id);
}

void CallReporter::EndOverdueWindow() {
  // Part of a sampled window is no fair sample of it.
  if (window_start_ && last_edge_.recording != 0 &&
      last_edge_.unrecorded_ticks == window_start_->unrecorded_ticks) {
    EndWindowAtLastEvent();
  }
}

void CallReporter::Finish() {
  folder_.CutAll();
  EndWindowAtLastEvent();
  SetRecording(0);
}

void CallReporter::EndWindowAtLastEvent() {
  buffer::Edge end = last_edge_;
  end.ticks = folder_.latest_ticks();
  if (end.recording == 0) end.unrecorded_ticks += end.ticks - last_edge_.ticks;
  if (window_start_) {
    EndWindow(end);
  } else {
    folder_.StartWindow();
  }
}

void CallReporter::EndWindow(const buffer::Edge& end) {
  const buffer::Edge start = *window_start_;
  if (end.ticks <= start.ticks) return;
  window_start_ = end;
  const uint64_t elapsed_ticks = end.ticks - start.ticks;
  const uint64_t unrecorded_ticks =
      std::min(end.unrecorded_ticks - start.unrecorded_ticks, elapsed_ticks);
  const auto elapsed_ns = static_cast<double>(std::max<uint64_t>(scale_.Ns(elapsed_ticks), 1));
  const double recorded_ns = unrecorded_ticks == 0
                                 ? elapsed_ns
                                 : static_cast<double>(scale_.Ns(elapsed_ticks - unrecorded_ticks));

  const double weight = std::min(elapsed_ns / std::min(watched_ns_ += elapsed_ns, kRecentNs), 1.0);
  overhead_ += weight * (static_cast<double>(end.cost_ns - start.cost_ns) / elapsed_ns - overhead_);
  recorded_share_ += weight * (recorded_ns / elapsed_ns - recorded_share_);

  if (start.unprofiled == 0) {
    v1::ProfileWindow& window = *batch_.add_windows();
    window.set_start_unix_ns(scale_.UnixNs(start.ticks));
    window.set_end_unix_ns(window.start_unix_ns() + static_cast<int64_t>(elapsed_ns));
    v1::Profile profile;
    FillProfile(elapsed_ns, recorded_ns, static_cast<double>(end.displaced_ns - start.displaced_ns),
                profile);
    *window.mutable_profile() = EncodeProfile(profile);
  }
  folder_.StartWindow();
  if (raw_) raw_->Flush();
}

void CallReporter::FillProfile(double elapsed_ns, double recorded_ns, double displaced_ns,
                               v1::Profile& profile) {
  if (recorded_ns == 0 && estimate_) {
    // The window ended before its spell. To leave it empty would make every figure too low.
    profile = *estimate_;
    Extrapolate(Scaler(elapsed_ns / static_cast<double>(profile.elapsed_ns()), random_), profile);
  } else {
    // A saturated process makes fewer calls a second during a spell than outside one.
    const double displaced = std::min(displaced_ns, kMostDisplaced * recorded_ns);
    const bool scaled = recorded_ns > 0 && recorded_ns < elapsed_ns;
    const double counts = scaled ? (elapsed_ns - displaced) / (recorded_ns - displaced) : 1;
    const double times = scaled ? elapsed_ns / recorded_ns : 1;
    BuildProfile(folder_.tree(), Scaler(counts, random_),
                 Scaler(times * scale_.ns_per_tick(), random_), profile);
  }
  profile.set_elapsed_ns(static_cast<uint64_t>(elapsed_ns));
  profile.set_recorded_ns(static_cast<uint64_t>(recorded_ns));
  if (recorded_ns == elapsed_ns) {
    estimate_.reset();
    return;
  }
  AddVariances(estimate_ && recorded_ns > 0 ? &*estimate_ : nullptr, profile);
  if (recorded_ns > 0) estimate_ = profile;
}

void CallReporter::SetRecording(uint64_t recording_id) {
  if (recording_id == (raw_ ? raw_->recording_id() : 0)) return;
  if (raw_) {
    folder_.SetRawTrace(nullptr);
    raw_->Flush();
    batch_.add_finished_recordings(raw_->recording_id());
    raw_.reset();
  }
  if (recording_id != 0)
    folder_.SetRawTrace(&raw_.emplace(recording_id, functions_, scale_, batch_));
}

}  // namespace frametap::uplink
