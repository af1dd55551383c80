#pragma once

#include <atomic>

#include "frametap/v1/control.pb.h"
#include "server/control/probe_board.h"
#include "server/query/answers.h"

namespace frametap {

// The calls about probes and pauses, free of any transport. control.proto says what each does.
// Thread-safe.
class ProbeDesk {
 public:
  ProbeDesk(Store& store, Switchboard& switchboard, ProbeBoard& board)
      : store_(store), switchboard_(switchboard), board_(board) {}

  absl::StatusOr<v1::AddProbeResponse> Add(const v1::AddProbeRequest& request, Interrupt interrupt);
  absl::Status Follow(const v1::FollowProbeRequest& request, Interrupt interrupt,
                      Sink<v1::FollowProbeResponse> sink);
  absl::StatusOr<v1::ListProbesResponse> List(const v1::ListProbesRequest& request,
                                              Interrupt interrupt);
  absl::StatusOr<v1::RemoveProbeResponse> Remove(const v1::RemoveProbeRequest& request,
                                                 Interrupt interrupt);
  absl::StatusOr<v1::SetPausedResponse> SetPaused(const v1::SetPausedRequest& request,
                                                  Interrupt interrupt);

  // For whoever follows a foreground probe: it keeps the probe alive, and tells how it is doing.
  absl::StatusOr<v1::ProbeInfo> Renew(uint64_t id);
  absl::Status Abandon(uint64_t id) { return board_.End(id, v1::PROBE_END_ABANDONED); }

  // The collector is stopping: Follow() ends with UNAVAILABLE, and leaves its probe alive.
  void Close() { closing_ = true; }

 private:
  using Answered = absl::FunctionRef<bool(const Agent&)>;

  // The live agents, once they all have answered or have had time to.
  absl::StatusOr<std::vector<Agent>> AwaitAnswers(const Filter& filter, Answered answered,
                                                  Interrupt interrupt);
  absl::Status AwaitArming(v1::ProbeInfo& info, Interrupt interrupt);
  absl::Status Stream(const v1::FollowProbeRequest& request, Interrupt interrupt,
                      Sink<v1::FollowProbeResponse> sink);
  absl::StatusOr<v1::ProbeInfo> Find(uint64_t id);

  Store& store_;
  Switchboard& switchboard_;
  ProbeBoard& board_;
  std::atomic<bool> closing_ = false;
};

}  // namespace frametap
