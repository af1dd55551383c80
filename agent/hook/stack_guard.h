// An evaluator makes every Python call use C stack, so a recursion that works without one could
// overflow with it. Evaluators therefore work only in the outer part of a thread's stack.
#pragma once

#include "agent/cpython/threads.h"

#include <cstdint>

namespace frametap::hook {

struct StackRange {
  uintptr_t top;
  uintptr_t bytes;
};

// That of the thread that last asked. Stacks do not overlap, so another's range never fits.
inline constinit FRAMETAP_PER_RUNNER StackRange hookable_stack{};

// True is certain. After false, ask IsPastStackGuard.
[[gnu::always_inline]] inline bool IsOnHookableStack() {
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return hookable_stack.top - here < hookable_stack.bytes;
}

bool IsPastStackGuard(const PyThreadState* thread);

}  // namespace frametap::hook
