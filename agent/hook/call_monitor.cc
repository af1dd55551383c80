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

template <Kind kKind>
PyObject* OnOpen(PyObject* /*self*/, PyObject* const* arguments, size_t /*count*/,
                 PyObject* /*keywords*/) {
  PyThreadState* thread = PyThreadState_Get();
  const Frame* frame = cpython::MonitoredFrame(thread, arguments);
  if (frame == nullptr) return cpython::Continue();
  Stream& stream = ThisStream();
  const Tag tag = TagOf(frame);
  // The first test does for a call from Python, the second for one from C.
  if ((stream.top != cpython::Previous(frame) && stream.top != cpython::CallerOf(frame)) ||
      !stream.HasRoom()) [[unlikely]] {
    if (!PrepareToOpen(stream, thread, cpython::CallerOf(frame), frame)) {
      if (kKind == Kind::kCall && spell_start_ticks != 0) CountLoss(buffer::Loss::kBufferFull);
      return cpython::Continue();
    }
  }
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
PyObject* OnClose(PyObject* /*self*/, PyObject* const* arguments, size_t /*count*/,
                  PyObject* /*keywords*/) {
  PyThreadState* thread = PyThreadState_Get();
  const Frame* frame = cpython::MonitoredFrame(thread, arguments);
  if (frame == nullptr) return cpython::Continue();
  Stream& stream = ThisStream();
  Frame* caller = cpython::CallerOf(frame);
  if (stream.top != frame || !stream.HasRoom()) [[unlikely]] {
    if (!PrepareToClose(stream, thread, caller, frame, TagOf(frame))) return cpython::Continue();
  }
  stream.top = caller != nullptr ? caller : kNoFrame;
  if constexpr (kKind == Kind::kYield) {
    stream.Put(Head(Code(kKind), Ticks()));
    stream.Write(reinterpret_cast<uintptr_t>(frame));
  } else {
    const bool failed =
        kKind == Kind::kUnwind && IsError(reinterpret_cast<PyObject*>(Py_TYPE(arguments[2])));
    stream.Write(Head(Code(failed ? Kind::kUnwind : Kind::kReturn), Ticks()));
  }
  return cpython::Continue();
}

}  // namespace

bool MonitorCalls(bool on) {
  static cpython::MonitoringTool tool;
  constexpr cpython::Events kEvents = cpython::kPyStart | cpython::kPyResume | cpython::kPyThrow |
                                      cpython::kPyReturn | cpython::kPyYield | cpython::kPyUnwind;
  return tool.Claim({{cpython::kPyStart, OnOpen<Kind::kCall>},
                     {cpython::kPyResume, OnOpen<Kind::kResume>},
                     {cpython::kPyThrow, OnOpen<Kind::kResume>},
                     {cpython::kPyReturn, OnClose<Kind::kReturn>},
                     {cpython::kPyYield, OnClose<Kind::kYield>},
                     {cpython::kPyUnwind, OnClose<Kind::kUnwind>}}) &&
         tool.SetEvents(on ? kEvents : 0);
}

}  // namespace frametap::hook
