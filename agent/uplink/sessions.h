#pragma once

#include <atomic>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "agent/uplink/backlog.h"
#include "proto/host/descriptor.h"

namespace frametap::uplink {

class Session;

// The processes that an uplink serves. Each has a thread, so that busy workers are folded in
// parallel. Thread-safe, and must outlive those threads.
class Sessions {
 public:
  explicit Sessions(Backlog& backlog) : backlog_(backlog) {}

  // Takes the handover that comes on `connection`, if one does.
  void Start(Descriptor connection);

  void Route(const v1::Command& command);

  bool IsEmpty() const { return running_ == 0; }

 private:
  void Serve(Descriptor connection);

  Backlog& backlog_;
  std::atomic<int> running_ = 0;
  std::mutex mutex_;
  absl::flat_hash_map<uint64_t, Session*> by_agent_id_;
};

}  // namespace frametap::uplink
