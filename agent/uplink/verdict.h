// Decides how a process ended, from what it said and what the kernel says.
#pragma once

#include "absl/strings/string_view.h"
#include "agent/buffer/ending.h"
#include "agent/uplink/process_watch.h"
#include "frametap/v1/process.pb.h"

namespace frametap::uplink {

// A private copy of what the process left in its shared memory, and what the kernel says.
struct Evidence {
  bool finished = false;  // The agent stopped by itself.
  buffer::Farewell farewell = buffer::Farewell::kNone;
  int exit_code = 0;
  buffer::FaultState fault_state = buffer::FaultState::kNone;
  buffer::Fault fault{};
  uint64_t fault_age_ns = 0;  // At the end.
  uint32_t pid = 0;           // In its own namespace, like the fault's sender.
  Fate fate;
};

struct Verdict {
  v1::ProcessEnd end;
  bool is_crash = false;
  // The fault is what it died of, and not one that it survived.
  bool died_of_fault = false;
};

// Whether the kernel is about to know more.
bool IsWorthWaiting(const Evidence& evidence);

Verdict Judge(const Evidence& evidence);

void AddDetail(absl::string_view text, v1::ProcessEnd& end);

}  // namespace frametap::uplink
