// Nothing that is live across the next evaluator may have a destructor: at exit CPython ends a
// daemon thread by unwinding it, without the GIL.
#include "agent/hook/call_evaluator.h"

#include "agent/buffer/clock.h"
#include "agent/hook/call_hooks.h"
#include "agent/hook/evaluator_chain.h"
#include "agent/hook/output.h"
#include "agent/hook/recorder.h"
#include "agent/hook/stack_guard.h"

namespace frametap::hook {
namespace {

using buffer::Code;
using buffer::Head;
using buffer::Kind;
using buffer::Ticks;
using cpython::Frame;

// The end of a call that outlasted its spell. Without it, long calls would never have a duration.
void WriteLateEnd(Stream& stream, Tag tag, uint64_t start_ticks, bool failed) {
  if (!stream.Reserve(3)) return;
  stream.Put(Head(Code(Kind::kLateEnd, IndexOf(tag)), Ticks()));
  stream.Put(IsPlain(tag) ? start_ticks : 0);
  stream.Write(failed ? 1 : 0);
}

[[gnu::noinline]] PyObject* CloseWithCare(PyObject* result, Frame* frame, const Frame* top_before,
                                          uint64_t start_ticks, Tag tag) {
  if (start_ticks < monitored_until_ticks) return result;
  PyThreadState* thread = PyThreadState_Get();
  if (result == nullptr && on_unwind != nullptr) on_unwind(thread, frame);
  Stream& stream = ThisStream();
  const bool failed = result == nullptr && IsError(PyErr_Occurred());
  const bool yielded = result != nullptr && !IsPlain(tag) && cpython::IsSuspended(frame);
  Frame* caller = cpython::FirstComplete(cpython::TopFrame(thread));

  if (spell_start_ticks == 0 || start_ticks < spell_start_ticks) {
    if (!yielded) WriteLateEnd(stream, tag, start_ticks, failed);
    PrepareToOpen(stream, thread, caller, frame);  // In a later spell, this takes the frame off.
    return result;
  }
  if (!PrepareToClose(stream, thread, caller, frame, tag)) return result;
  if (yielded) {
    stream.Put(Head(Code(Kind::kYield), Ticks()));
    stream.Write(reinterpret_cast<uintptr_t>(frame));
  } else if (failed) {
    const bool refused = IsPlain(tag) && cpython::IsAtRecursionLimit(thread) &&
                         PyErr_Occurred() == PyExc_RecursionError;
    stream.Write(Head(Code(Kind::kUnwind, refused ? 1 : 0), Ticks()));
  } else {
    stream.Write(Head(Code(Kind::kReturn), Ticks()));
  }
  stream.top = top_before;
  return result;
}

[[gnu::always_inline]] inline bool CanCloseQuickly(const Stream& stream, const PyObject* result,
                                                   const Frame* frame, uint64_t start_ticks) {
  return __builtin_expect(stream.top == frame, 1) && __builtin_expect(result != nullptr, 1) &&
         __builtin_expect(stream.HasRoom(), 1) &&
         __builtin_expect(start_ticks >= spell_start_ticks, 1);
}

// These two need a stream that is ready to open the frame.

[[gnu::always_inline]] inline PyObject* RecordCall(Stream& stream, PyThreadState* thread,
                                                   Frame* frame, int throwing, Tag tag) {
  const Frame* top_before = std::exchange(stream.top, frame);
  const uint64_t start_ticks = Ticks();
  stream.Write(Head(tag, start_ticks));
  PyObject* result = next_evaluator[kCallLayer](thread, frame, throwing);
  if (!CanCloseQuickly(stream, result, frame, start_ticks)) [[unlikely]] {
    return CloseWithCare(result, frame, top_before, start_ticks, tag);
  }
  stream.top = top_before;
  stream.Write(Head(Code(Kind::kReturn), Ticks()));
  return result;
}

[[gnu::noinline]] PyObject* RecordRun(PyThreadState* thread, Frame* frame, int throwing, Tag tag) {
  const cpython::Resumption resumption = cpython::ResumptionOf(frame);
  if (resumption == cpython::Resumption::kCreate) {
    return next_evaluator[kCallLayer](thread, frame, throwing);
  }
  Stream& stream = ThisStream();
  const Frame* top_before = std::exchange(stream.top, frame);
  const uint64_t start_ticks = Ticks();
  // A generator that is closed before it has started runs none of its body, so that is no call.
  if (resumption == cpython::Resumption::kStart && throwing == 0) {
    stream.Write(Head(static_cast<uint32_t>(tag), start_ticks));
  } else {
    stream.Put(Head(Code(Kind::kResume, IndexOf(tag)), start_ticks));
    stream.Write(reinterpret_cast<uintptr_t>(frame));
  }
  PyObject* result = next_evaluator[kCallLayer](thread, frame, throwing);
  if (!CanCloseQuickly(stream, result, frame, start_ticks)) [[unlikely]] {
    return CloseWithCare(result, frame, top_before, start_ticks, tag);
  }
  stream.top = top_before;
  if (cpython::IsSuspended(frame)) {
    stream.Put(Head(Code(Kind::kYield), Ticks()));
    stream.Write(reinterpret_cast<uintptr_t>(frame));
  } else {
    stream.Write(Head(Code(Kind::kReturn), Ticks()));
  }
  return result;
}

[[gnu::noinline]] PyObject* OpenWithCare(PyThreadState* thread, Frame* frame, int throwing) {
  if (call_hook == CallHook::kEvaluator && IsPastStackGuard(thread) && !SwitchToMonitoring()) {
    return EvaluateUnhooked(thread, frame, throwing);
  }
  if (call_hook != CallHook::kEvaluator || spell_start_ticks == 0) {
    return next_evaluator[kCallLayer](thread, frame, throwing);
  }
  const Tag tag = TagOf(frame);
  Stream& stream = ThisStream();
  if (!PrepareToOpen(stream, thread, cpython::FirstComplete(cpython::TopFrame(thread)), frame)) {
    if (IsPlain(tag) || cpython::ResumptionOf(frame) == cpython::Resumption::kStart) {
      CountLoss(buffer::Loss::kBufferFull);
    }
    return next_evaluator[kCallLayer](thread, frame, throwing);
  }
  return IsPlain(tag) ? RecordCall(stream, thread, frame, throwing, tag)
                      : RecordRun(thread, frame, throwing, tag);
}

}  // namespace

PyObject* EvaluateRecording(PyThreadState* thread, Frame* frame, int throwing) {
  Stream& stream = ThisStream();
  const Tag tag = tags.Get(cpython::CodeOf(frame));
  if (stream.top != cpython::TopFrame(thread) || tag == 0 || !stream.HasRoom() ||
      !IsOnHookableStack() || call_hook != CallHook::kEvaluator) [[unlikely]] {
    return OpenWithCare(thread, frame, throwing);
  }
  if (tag >= kResumableTag) [[unlikely]] {
    return RecordRun(thread, frame, throwing, tag);
  }
  return RecordCall(stream, thread, frame, throwing, tag);
}

}  // namespace frametap::hook
