#pragma once

#include "agent/capture/policy.h"

#include "agent/buffer/layout.h"

namespace frametap::crash {

struct CaptureRules {
  std::unique_ptr<const capture::Policy> policy;
  // The uplink leaves out the values of some functions by name, so a name must be certain.
  bool needs_certain_names;
};

// Writes this thread's stack, the locals of its innermost frames, and then the other threads'
// stacks. Only for RunInSnapshot. It needs no GIL, takes no lock and allocates nothing.
void WriteStacks(const CaptureRules& rules, buffer::Layout& layout);

}  // namespace frametap::crash
