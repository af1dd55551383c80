#pragma once

#include <optional>
#include <random>
#include <span>

#include "agent/uplink/folder.h"
#include "agent/uplink/raw_trace.h"
#include "frametap/v1/ingest.pb.h"

namespace frametap::uplink {

// Turns one process's event records into the profile windows and trace blocks of its batches.
// It follows the edges: they say where windows end, how much was recorded, and what is wanted raw.
class CallReporter {
 public:
  // The references must outlive it.
  CallReporter(const FunctionTable& functions, const TickScale& scale, uint64_t start_ticks,
               v1::Batch& batch);

  // As Folder::Fold.
  bool Read(std::span<const uint64_t> words, uint64_t& thread_id);

  // For when no edge comes, as while C code keeps the GIL: reports what is known so far.
  void EndOverdueWindow();

  // None unless a spell is under way, and has had an edge after that time.
  Folder::Stacks StacksIfRecordedSince(uint64_t ticks) {
    return last_edge_.recording != 0 && last_edge_.ticks > ticks ? folder_.CopyStacks()
                                                                 : Folder::Stacks();
  }

  // The process has ended.
  void Finish();

  bool IsRecordingRaw() const { return raw_.has_value(); }
  double overhead() const { return overhead_; }
  double recorded_share() const { return recorded_share_; }

 private:
  void OnEdge(const buffer::Edge& edge);
  // As if there were an edge at the last event.
  void EndWindowAtLastEvent();
  void EndWindow(const buffer::Edge& end);
  void FillProfile(double elapsed_ns, double recorded_ns, double displaced_ns,
                   v1::Profile& profile);
  void SetRecording(uint64_t recording_id);

  const FunctionTable& functions_;
  const TickScale& scale_;
  v1::Batch& batch_;
  Folder folder_;
  std::optional<RawTrace> raw_;
  std::optional<buffer::Edge> window_start_;
  buffer::Edge last_edge_{};
  // The last window, if it was an estimate.
  std::optional<v1::Profile> estimate_;
  std::minstd_rand random_;
  double watched_ns_ = 0;
  double overhead_ = 0;
  double recorded_share_ = 0;
};

}  // namespace frametap::uplink
