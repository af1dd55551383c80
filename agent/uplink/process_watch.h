// What the kernel lets an uplink know of the end of a process that is not its child.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <thread>

#include "agent/buffer/ending.h"
#include "proto/host/descriptor.h"

namespace frametap::uplink {

// Ways to ask about one process, none of which can come to mean another. Any may be invalid.
struct ProcessHandles {
  // Those of the process at the other end.
  static ProcessHandles OfPeer(const Descriptor& connection);

  Descriptor pidfd;
  Descriptor folder;  // In /proc.
  // The file that counts kills for lack of memory in its cgroup, or else on the host.
  Descriptor oom_kills;
};

struct Fate {
  enum class Stage : uint8_t { kLiving, kDying, kGone };

  Stage stage = Stage::kGone;
  std::optional<int> status;  // As from wait().
  // The kernel killed some process for lack of memory since this one was last seen alive.
  bool oom_kill = false;
  // When it began to die, if that was seen.
  std::optional<uint64_t> ticks;
};

// It has a thread that waits on the lifeline, which must outlive it.
class ProcessWatch {
 public:
  ProcessWatch(ProcessHandles handles, buffer::Lifeline& lifeline);
  ProcessWatch(const ProcessWatch&) = delete;
  ProcessWatch& operator=(const ProcessWatch&) = delete;
  ~ProcessWatch();

  Fate Look();

 private:
  void Follow();

  const ProcessHandles handles_;
  buffer::Lifeline& lifeline_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::optional<uint64_t> oom_kills_while_alive_;
  Fate fate_;
  std::thread thread_;
};

}  // namespace frametap::uplink
