// Hands each frame to the traces that it runs under.
#pragma once

#include "agent/cpython/frames.h"

#include <cstddef>

#include "agent/probe/call_trace.h"
#include "agent/probe/probe.h"

namespace frametap::probe {

class ProbedCall;

// The traced calls that are not suspended, in any thread. While there are any, every frame is to be
// reported, probed or not. A hook may read it without the lock.
inline constinit size_t running_traces = 0;

// Each frame is offered to every running trace, so their number is limited.
bool HasRoomForTrace();

// These do nothing for a call that is not traced.
void AddRunningTrace(ProbedCall& call);
void ResumeTrace(ProbedCall& call);
void RemoveRunningTrace(ProbedCall& call);

// Returns whether any trace took the frame.
bool TraceOpen(const cpython::Frame* frame, const cpython::Frame* caller,
               CallTrace::Opening opening);
void TraceClose(const cpython::Frame* frame, CallTrace::Closing closing);

// `frame` calls `callable`, or that call has ended. Anything but a C function is ignored.
void TraceCCall(const cpython::Frame* frame, PyObject* callable);
void TraceCReturn(const cpython::Frame* frame, PyObject* callable, bool failed);

// Whether the frame, just opened, is already part of one of the probe's hits.
bool IsInHitOf(const Probe& probe, const cpython::Frame* frame);

}  // namespace frametap::probe
