// What a process leaves in its shared memory (layout.h) so that the uplink can tell how it ended.
// The uplink is not its parent, and before Linux 6.15 the kernel tells nobody else.
#pragma once

#include <atomic>
#include <cstdint>

#include "agent/buffer/bell.h"

namespace frametap::buffer {

// A word that the kernel marks as the thread that holds it dies: a robust futex. That comes before
// the process's memory is torn down, so its exit status can be read before its parent reaps it.
class Lifeline {
 public:
  // For one thread of the process, which must use no robust mutex. It holds one line at a time.
  void Hold();
  void Release() { word_ = 0; }

  // For the reader. The second may return early, and tells whether the line is cut.
  void Cut();
  bool WaitUntilCut(int64_t timeout_ns);

 private:
  std::atomic<uint32_t> word_;
};

// What the process was about to do.
enum class Farewell : uint32_t {
  kNone,
  kShutDown,  // Python is being finalised, which can take long, and can crash.
  kExit,      // With `exit_code`.
  kExec,
};

enum class FaultState : uint32_t {
  kNone,
  kHandedOn,  // Another handler has the signal, and may recover from it.
  kFatal,
};

// The fields of siginfo_t.
struct Fault {
  uint64_t ticks;
  uint64_t address;
  int32_t signal;
  int32_t code;
  int32_t sender;
  uint32_t unused;
};

struct Ending {
  Lifeline lifeline;
  std::atomic<Farewell> farewell;
  std::atomic<int32_t> exit_code;

  std::atomic<FaultState> fault_state;
  Fault fault;
  // Of Layout::crash_stacks. It grows by whole messages.
  std::atomic<uint32_t> stack_bytes;
  std::atomic<uint32_t> stacks_are_complete;

  // See Writer::WaitForDelivery.
  std::atomic<uint32_t> waits_for_delivery;
  Bell delivered;
};

inline constexpr int64_t kLongestDeliveryNs = kNsPerSecond;

}  // namespace frametap::buffer
