#include "agent/cpython/monitoring.h"

#include "agent/hook/call_monitor.h"

#include "agent/buffer/clock.h"
#include "agent/hook/output.h"
#include "agent/hook/recorder.h"

namespace frametap::hook {
namespace {

using buffer::Code;
using buffer::Head;
using buffer::Kind;
using buffer::Ticks;
using cpython::Frame;

// These two need a stream that is ready for the record.

template <Kind kKind>
[[gnu::always_inline]] inline PyObject* Open(Stream& stream, const Frame* frame, Tag tag) {
  stream.top = frame;
  if constexpr (kKind == Kind::kCall) {
    stream.Write(Head(static_cast<uint32_t>(tag), Ticks()));
  } else {
    stream.Put(Head(Code(kKind, IndexOf(tag)), Ticks()));
    stream.Write(reinterpret_cast<uintptr_t>(frame));
  }
  return cpython::Continue();
}

template <Kind kKind>
[[gnu::always_inline]] inline PyObject* Close(Stream& stream, const Frame* frame,
                                              const Frame* below, PyObject* value) {
  stream.top = below;
  if constexpr (kKind == Kind::kYield) {
    stream.Put(Head(Code(kKind), Ticks()));
    stream.Write(reinterpret_cast<uintptr_t>(frame));
  } else {
    const bool failed =
        kKind == Kind::kUnwind && IsError(reinterpret_cast<PyObject*>(Py_TYPE(value)));
    stream.Write(Head(Code(failed ? Kind::kUnwind : Kind::kReturn), Ticks()));
  }
  return cpython::Continue();
}

template <Kind kKind>
[[gnu::noinline, gnu::cold]] PyObject* OpenWithCare(PyThreadState* thread, const Frame* frame) {
  Stream& stream = ThisStream();
  if (PrepareToOpen(stream, thread, cpython::CallerOf(frame), frame))
    return Open<kKind>(stream, frame, TagOf(frame));
  if (kKind == Kind::kCall && spell_start_ticks != 0) CountLoss(buffer::Loss::kBufferFull);
  return cpython::Continue();
}

template <Kind kKind>
[[gnu::noinline, gnu::cold]] PyObject* CloseWithCare(PyThreadState* thread, const Frame* frame,
                                                     PyObject* value) {
  Stream& stream = ThisStream();
  Frame* caller = cpython::CallerOf(frame);
  if (!PrepareToClose(stream, thread, caller, frame, TagOf(frame))) return cpython::Continue();
  return Close<kKind>(stream, frame, caller != nullptr ? caller : kNoFrame, value);
}

template <Kind kKind>
PyObject* OnOpen(PyObject* /*self*/, PyObject* const* arguments, size_t /*count*/,
                 PyObject* /*keywords*/) {
  PyThreadState* thread = PyThreadState_Get();
  const Frame* frame = cpython::MonitoredFrame(thread, arguments);
  if (frame == nullptr) [[unlikely]] {
    return cpython::Continue();
  }
  Stream& stream = ThisStream();
  const Tag tag = tags.Get(cpython::CodeOf(frame));
  // A call from C, or of a class, has a frame of CPython's own under it.
  const Frame* below = cpython::Previous(frame);
  if (stream.top != below) [[unlikely]] {
    below = cpython::CallerOf(frame);
  }
  if (stream.top != below || tag == 0 || !stream.HasRoom()) [[unlikely]] {
    return OpenWithCare<kKind>(thread, frame);
  }
  return Open<kKind>(stream, frame, tag);
}

template <Kind kKind>
PyObject* OnClose(PyObject* /*self*/, PyObject* const* arguments, size_t /*count*/,
                  PyObject* /*keywords*/) {
  PyThreadState* thread = PyThreadState_Get();
  const Frame* frame = cpython::MonitoredFrame(thread, arguments);
  if (frame == nullptr) [[unlikely]] {
    return cpython::Continue();
  }
  Stream& stream = ThisStream();
  const Frame* caller = cpython::CallerOf(frame);
  if (stream.top != frame || caller == nullptr || !stream.HasRoom()) [[unlikely]] {
    return CloseWithCare<kKind>(thread, frame, arguments[2]);
  }
  return Close<kKind>(stream, frame, caller, arguments[2]);
}

cpython::MonitoringTool call_tool;

}  // namespace

void ReleaseCallMonitor() { call_tool.Release(); }

bool MonitorCalls(bool on) {
  constexpr cpython::Events kEvents = cpython::kPyStart | cpython::kPyResume | cpython::kPyThrow |
                                      cpython::kPyReturn | cpython::kPyYield | cpython::kPyUnwind;
  return call_tool.Claim({{cpython::kPyStart, OnOpen<Kind::kCall>},
                          {cpython::kPyResume, OnOpen<Kind::kResume>},
                          {cpython::kPyThrow, OnOpen<Kind::kResume>},
                          {cpython::kPyReturn, OnClose<Kind::kReturn>},
                          {cpython::kPyYield, OnClose<Kind::kYield>},
                          {cpython::kPyUnwind, OnClose<Kind::kUnwind>}}) &&
         call_tool.SetEvents(on ? kEvents : 0);
}

}  // namespace frametap::hook
