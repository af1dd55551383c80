// Chooses the hook that records every call: the evaluator, which is the faster, wherever it is
// exact and its slot is free; else sys.monitoring. Everything needs the GIL, and must be called
// outside OtherThreadsHeld.
#pragma once

#include "agent/cpython/frames.h"

#include <cstdint>

namespace frametap::hook {

enum class CallHook : uint8_t { kNone, kEvaluator, kMonitoring };

inline constinit CallHook call_hook = CallHook::kNone;

// When monitoring last stopped recording calls. It reports the end of frames that the evaluator
// opened, so the evaluator must not do so too.
inline constinit uint64_t monitored_until_ticks = 0;

// If set, the evaluator calls it for each frame that an exception has left. It is for Pythons with
// no monitoring, where the frame can then still be read.
using UnwindHandler = void (*)(PyThreadState* thread, cpython::Frame* frame);
inline constinit UnwindHandler on_unwind = nullptr;

// Does nothing if one is installed. A hook writes nothing until a spell starts (recorder.h).
void InstallCallHook();
void RemoveCallHook();

// Has monitoring take over from the evaluator, losing nothing. False if it cannot.
bool SwitchToMonitoring();

// Call now and then: counts a loss if calls went around an evaluator, and mends that if it can.
void CheckHooks();

}  // namespace frametap::hook
