// Where recordings get their events: the thread's trace function up to 3.12, and sys.monitoring
// from 3.13, as those are what Cython reports to. Either way they are the events of `sys.settrace`
// and `sys.setprofile`. Everything needs the GIL.
#pragma once

#include "agent/cpython/frames.h"

#include "agent/hook/event_log.h"

namespace frametap::hook {

// An event as it happens. Everything is borrowed.
struct Occurrence {
  EventKind kind;
  PyCodeObject* code;
  const cpython::Frame* frame;   // Null for Cython code.
  const char* detail = nullptr;  // See Subject.
  int line = -1;
  int offset = -1;       // In bytes. If given, it stands for the line.
  int jumped_from = -1;  // If given, this is an event only if that offset has the same line.
};

// The calls, returns and exceptions come in any case. More than was asked for may come.
struct WantedEvents {
  bool lines;
  bool c_calls;
};

// Has DeliverOccurrence (recording.h) called. False with an exception set.
bool OpenTraceSource(WantedEvents wanted);

// Once for each open. With a trace function, only on the thread that opened it.
void CloseTraceSource(WantedEvents wanted);

}  // namespace frametap::hook
