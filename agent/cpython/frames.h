// Interpreter frames, read in place: no frame object is made and no reference is taken.
// Everything here needs the GIL, and a frame that is still live.
#pragma once

#include "agent/cpython/python.h"

#if PY_VERSION_HEX >= 0x030B0000
#define Py_BUILD_CORE
#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe_structs.h>
#endif
#include <internal/pycore_frame.h>
#undef Py_BUILD_CORE
#else
#include <frameobject.h>
#endif

#include <cstdint>

namespace frametap::cpython {

inline bool IsResumable(const PyCodeObject* code) {
  return (code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0;
}

inline bool IsCoroutine(const PyCodeObject* code) {
  return (code->co_flags & (CO_COROUTINE | CO_ASYNC_GENERATOR | CO_ITERABLE_COROUTINE)) != 0;
}

// What an evaluator is asked to do with the frame of a generator or coroutine.
enum class Resumption : uint8_t {
  kCreate,  // Only make the generator object. None of the body runs.
  kStart,
  kResume,
};

#if PY_VERSION_HEX < 0x030B0000

using Frame = PyFrameObject;

inline Frame* TopFrame(const PyThreadState* thread) { return thread->frame; }
inline Frame* Previous(const Frame* frame) { return frame->f_back; }
inline PyCodeObject* CodeOf(const Frame* frame) { return frame->f_code; }
inline PyObject* FunctionOf(const Frame* /*frame*/) { return nullptr; }
inline bool IsComplete(const Frame* /*frame*/) { return true; }
inline bool IsPoppingFrame(const PyThreadState* /*thread*/) { return false; }
inline PyObject* SlotOf(const Frame* frame, int index) { return frame->f_localsplus[index]; }

inline Resumption ResumptionOf(const Frame* frame) {
  return frame->f_lasti < 0 ? Resumption::kStart : Resumption::kResume;
}

inline bool IsSuspended(const Frame* frame) {
#if PY_VERSION_HEX < 0x030A0000
  return frame->f_stacktop != nullptr;
#else
  return frame->f_state == FRAME_SUSPENDED;
#endif
}

inline bool IsAtRecursionLimit(const PyThreadState* thread) {
  return thread->recursion_depth >= Py_GetRecursionLimit();
}

#else

using Frame = _PyInterpreterFrame;

#if PY_VERSION_HEX < 0x030E0000
inline PyObject* Borrow(PyObject* reference) { return reference; }
#else
// The two low bits of a stack reference are tags. Both set mean that it holds a bare integer.
inline PyObject* Borrow(_PyStackRef reference) {
  return reinterpret_cast<PyObject*>((reference.bits & 3) == 3 ? 0
                                                               : reference.bits & ~uintptr_t{1});
}
#endif

// May be an incomplete frame.
inline Frame* TopFrame(const PyThreadState* thread) {
#if PY_VERSION_HEX < 0x030D0000
  return thread->cframe->current_frame;
#else
  return thread->current_frame;
#endif
}

inline Frame* Previous(const Frame* frame) { return frame->previous; }

inline PyCodeObject* CodeOf(const Frame* frame) {
#if PY_VERSION_HEX < 0x030D0000
  return frame->f_code;
#elif PY_VERSION_HEX < 0x030E0000
  return reinterpret_cast<PyCodeObject*>(frame->f_executable);
#else
  return reinterpret_cast<PyCodeObject*>(frame->f_executable.bits & ~uintptr_t{1});
#endif
}

// Null before 3.11, where a frame does not know its function.
inline PyObject* FunctionOf(const Frame* frame) {
#if PY_VERSION_HEX < 0x030C0000
  return reinterpret_cast<PyObject*>(frame->f_func);
#else
  return Borrow(frame->f_funcobj);
#endif
}

inline PyObject* SlotOf(const Frame* frame, int index) {
  return Borrow((&frame->localsplus[0])[index]);
}

// A frame that the interpreter puts under one that is entered from C. It runs no Python code.
inline bool IsEntryFrame(const Frame* frame) { return frame->owner > FRAME_OWNED_BY_FRAME_OBJECT; }

// Whether the frame has reached its code's first RESUME, before which cells are not yet made.
inline bool HasBegun(const Frame* frame) {
  const PyCodeObject* code = CodeOf(frame);
#ifdef Py_GIL_DISABLED  // Each thread has its own copy of the bytecode.
  const ptrdiff_t offset = PyUnstable_InterpreterFrame_GetLasti(const_cast<Frame*>(frame));
#elif PY_VERSION_HEX < 0x030D0000
  const ptrdiff_t offset =
      reinterpret_cast<const char*>(frame->prev_instr) - code->co_code_adaptive;
#else
  const ptrdiff_t offset = reinterpret_cast<const char*>(frame->instr_ptr) - code->co_code_adaptive;
#endif
  return offset >= ptrdiff_t{2} * code->_co_firsttraceable;
}

// Whether Python code could see this frame in a traceback.
inline bool IsComplete(const Frame* frame) {
  return !IsEntryFrame(frame) && (frame->owner == FRAME_OWNED_BY_GENERATOR || HasBegun(frame));
}

// From 3.12 a frame's locals are dropped after it is unlinked but before its evaluator returns.
// Destructors that run then find its entry frame on top.
inline bool IsPoppingFrame(const PyThreadState* thread) {
  const Frame* top = TopFrame(thread);
#if PY_VERSION_HEX >= 0x030F0000
  if (top == thread->base_frame) return false;
#endif
  return top != nullptr && IsEntryFrame(top);
}

inline Resumption ResumptionOf(const Frame* frame) {
  if (frame->owner != FRAME_OWNED_BY_GENERATOR) return Resumption::kCreate;
  return HasBegun(frame) ? Resumption::kResume : Resumption::kStart;
}

// For a generator's frame whose evaluator has returned. The frame lies inside the generator, which
// whoever resumed it still holds.
inline bool IsSuspended(const Frame* frame) {
  const auto* generator = reinterpret_cast<const PyGenObject*>(
      reinterpret_cast<const char*>(frame) - offsetof(PyGenObject, gi_iframe));
  // 3.11 leaves the state of a finished generator at FRAME_EXECUTING for its caller to change.
  return generator->gi_frame_state < FRAME_EXECUTING;
}

inline bool IsAtRecursionLimit(const PyThreadState* thread) {
#if PY_VERSION_HEX < 0x030C0000
  return thread->recursion_remaining <= 0;
#else
  return thread->py_recursion_remaining <= 0;
#endif
}

#endif

inline PyObject* GlobalsOf(const Frame* frame) { return frame->f_globals; }
inline PyObject* BuiltinsOf(const Frame* frame) { return frame->f_builtins; }

inline bool IsFunction(const PyCodeObject* code) { return (code->co_flags & CO_OPTIMIZED) != 0; }

// The mapping that holds the variables of a module, a class body or `exec`. Not for a function.
inline PyObject* NamespaceOf(const Frame* frame) { return frame->f_locals; }

// `frame` or the nearest complete frame under it; null if there is none.
inline Frame* FirstComplete(Frame* frame) {
  while (frame != nullptr && !IsComplete(frame)) [[unlikely]] {
    frame = Previous(frame);
  }
  return frame;
}

inline Frame* CallerOf(const Frame* frame) { return FirstComplete(Previous(frame)); }

inline int LineOf(Frame* frame) {
#if PY_VERSION_HEX < 0x030B0000
  const int line = PyFrame_GetLineNumber(frame);
#elif PY_VERSION_HEX < 0x030C0000
  const int line = PyCode_Addr2Line(CodeOf(frame), 2 * _PyInterpreterFrame_LASTI(frame));
#else
  const int line = PyUnstable_InterpreterFrame_GetLine(frame);
#endif
  return line > 0 ? line : CodeOf(frame)->co_firstlineno;
}

}  // namespace frametap::cpython
