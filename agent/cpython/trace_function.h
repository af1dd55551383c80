// Shares the current thread's trace and profile functions between our own clients and the
// application. Ours goes in front and passes every event on. `sys.gettrace()` and
// `sys.getprofile()` do not change, and the application may set, replace or unset its own at any
// time. Everything needs the GIL, and leaves a pending exception alone.
//
// Both slots are taken, since that is how each learns that the other was overwritten. The one sign
// of it is that a profile function set meanwhile also sees the `c_return` of the call that set it.
#pragma once

#include "agent/cpython/frames.h"

#include <cstdint>

namespace frametap::cpython {

// From 3.13 Cython's events reach a trace function as those of the calling frame. There
// StartTracing fails: use sys.monitoring.
inline constexpr bool kHasTraceFunction = PY_VERSION_HEX < 0x030D0000;

// In the order that they get an event.
enum TraceClient : uint8_t { kProbeClient, kRecordingClient, kTraceClientCount };

// Gets every PyTrace_* event but PyTrace_OPCODE, for every frame of the thread, those that were
// already running too. Returns 0, or -1 with an exception set, which the traced code then gets.
// It may call StartTracing and StopTracing.
using TraceFunction = int (*)(PyFrameObject* frame, int what, PyObject* argument);

// Calls are counted for each client, so they may nest or, under greenlets, overlap. Before 3.12 a
// pair costs a few stores. On 3.12 it makes CPython instrument all code again, and fails if an
// audit hook refuses. After false, do not call StopTracing.
bool StartTracing(TraceClient client, TraceFunction function);
void StopTracing(TraceClient client);

// Counts the times that this thread's clients may have missed events. Compare the counts after
// StartTracing with those after StopTracing.
struct TraceGaps {
  uint32_t calls;    // The trace function was overwritten, and that was noticed late.
  uint32_t lines;    // The application's tracer turned a frame's `f_trace_lines` off.
  uint32_t c_calls;  // The profile function was overwritten.
};
TraceGaps TraceGapsSoFar();

// For Cython code this is a frame that is on no stack and has no variables.
inline Frame* FrameOf(PyFrameObject* frame) {
#if PY_VERSION_HEX < 0x030B0000
  return frame;
#else
  return frame->f_frame;
#endif
}

// In a TraceFunction: the `f_lineno` that a tracer written in Python would read, or -1 for None.
inline int TracedLineOf(PyFrameObject* frame) {
#if PY_VERSION_HEX < 0x030A0000
  // 3.9 updates the field at each line event, but reads it only for a frame with an `f_trace`.
  if (frame->f_lineno != frame->f_code->co_firstlineno) return frame->f_lineno;
#endif
  return PyFrame_GetLineNumber(frame);
}

// In a monitoring callback: where a trace function would find the frame, in bytes. For an exception
// that is raised again, that is where it was first raised, unlike the callback's own argument.
inline int TracedOffsetOf([[maybe_unused]] const Frame* frame) {
#if PY_VERSION_HEX < 0x030C0000
  return -1;
#else
  return PyUnstable_InterpreterFrame_GetLasti(const_cast<Frame*>(frame));
#endif
}

}  // namespace frametap::cpython
