// sys.monitoring, with C callbacks. It exists from 3.12; before that no tool can be claimed.
// Everything needs the GIL, and leaves a pending exception alone.
#pragma once

#include "agent/cpython/frames.h"

#include <cstdint>
#include <initializer_list>

namespace frametap::cpython {

inline constexpr bool kHasMonitoring = PY_VERSION_HEX >= 0x030C0000;

// The bits of `sys.monitoring.events`.
using Events = uint32_t;
inline constexpr Events kPyStart = 1U << 0;
inline constexpr Events kPyResume = 1U << 1;
inline constexpr Events kPyReturn = 1U << 2;
inline constexpr Events kPyYield = 1U << 3;
inline constexpr Events kCall = 1U << 4;  // Also turns on kCReturn and kCRaise.
inline constexpr Events kLine = 1U << 5;
inline constexpr Events kJump = 1U << 7;
// 3.14 put two branch events in front of these.
inline constexpr int kLaterEventShift = PY_VERSION_HEX >= 0x030E0000 ? 1 : 0;
inline constexpr Events kStopIteration = 1U << (9 + kLaterEventShift);
inline constexpr Events kRaise = 1U << (10 + kLaterEventShift);
inline constexpr Events kExceptionHandled = 1U << (11 + kLaterEventShift);
inline constexpr Events kPyUnwind = 1U << (12 + kLaterEventShift);
inline constexpr Events kPyThrow = 1U << (13 + kLaterEventShift);
inline constexpr Events kCReturn = 1U << (15 + kLaterEventShift);
inline constexpr Events kCRaise = 1U << (16 + kLaterEventShift);

// `arguments` are the code, an offset or line, and for some events a value or an exception.
// Returns Continue(), or Disable() for a local event.
using MonitoringCallback = PyObject* (*)(PyObject* self, PyObject* const* arguments, size_t count,
                                         PyObject* keywords);

// Both are immortal wherever monitoring exists, so no reference is added.
inline PyObject* Continue() { return Py_None; }
PyObject* Disable();

// In a callback: the frame that the event is about, or null if it comes from Cython code.
inline Frame* MonitoredFrame(const PyThreadState* thread, PyObject* const* arguments) {
  Frame* frame = TopFrame(thread);
  return frame != nullptr && reinterpret_cast<PyObject*>(CodeOf(frame)) == arguments[0] ? frame
                                                                                        : nullptr;
}

// One of the tool ids that CPython leaves unassigned. It is kept until Release.
class MonitoringTool {
 public:
  struct Handler {
    Events event;
    MonitoringCallback callback;
  };

  // True if it has an id, now or from before. No event is on yet.
  bool Claim(std::initializer_list<Handler> handlers, std::initializer_list<int> ids = {4, 3});

  // Turns the global events off and gives the id back. After local events it keeps the id, whose
  // next owner would inherit them. After Disable(), call RestartEvents first.
  void Release();

  // On a free-threaded build these stop the world, so call them outside OtherThreadsHeld.
  bool SetEvents(Events events) const;
  bool SetLocalEvents(PyCodeObject* code, Events events);

  // Undoes every Disable(), those of other tools too.
  static void RestartEvents();

 private:
  int id_ = -1;
  Events handled_ = 0;
  bool had_local_events_ = false;
};

}  // namespace frametap::cpython
