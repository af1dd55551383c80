// Ends a frame that an evaluator was given in some other way than by evaluating it. The frame has
// not begun, is not being thrown into, and must not be used afterwards. Needs the GIL.
#pragma once

#include "agent/cpython/frames.h"

namespace frametap::cpython {

// Whether an evaluator has been given the frame for the first time. From 3.11 that is when a
// generator is made; before, when it is first run.
inline bool IsFresh(const Frame* frame) {
  constexpr auto kFirst = PY_VERSION_HEX < 0x030B0000 ? Resumption::kStart : Resumption::kCreate;
  return ResumptionOf(frame) == kFirst;
}

// Runs nothing of the frame, and no tool sees it. Leaves a pending exception alone.
void Discard(PyThreadState* thread, Frame* frame);

// Runs `code` with the frame's arguments, globals and closure, and discards the frame. Positional
// arguments go by position, the rest by name. Null with an exception set on failure, which is a
// TypeError if the code does not fit.
PyObject* Substitute(PyThreadState* thread, Frame* frame, PyCodeObject* code);

}  // namespace frametap::cpython
