// The interpreter's one slot for a frame evaluation function (PEP 523). Needs the GIL.
#pragma once

#include "agent/cpython/frames.h"

namespace frametap::cpython {

using Evaluator = PyObject* (*)(PyThreadState* thread, Frame* frame, int throwing);

inline constexpr Evaluator kDefaultEvaluator = _PyEval_EvalFrameDefault;

// From 3.11 Python calls use no C stack, unless there is an evaluator in the slot.
inline constexpr bool kEvaluatorCostsStack = PY_VERSION_HEX >= 0x030B0000;

// From 3.11 CPython specialises call sites, and undoes that for a hook.
inline constexpr bool kSpecialisesCalls = PY_VERSION_HEX >= 0x030B0000;

// 3.13 goes around the evaluator for `__init__` at warm call sites, and nothing can stop that.
inline constexpr bool kEvaluatorSeesEveryCall = PY_MINOR_VERSION != 13;

inline Evaluator InstalledEvaluator() {
  return _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Main());
}

// On a free-threaded build this stops the world, so call it outside OtherThreadsHeld.
inline void InstallEvaluator(Evaluator evaluator) {
  _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Main(), evaluator);
}

// Early 3.11 releases go around the evaluator for `__getitem__`, unless the function's version
// number is too large for their inline cache. The next two give it such a number.
bool EvaluatorMissesSubscripts();

// For every class there is. Returns whether any had already been called that way.
bool ExposeAllSubscripts();

// For the class that a frame, which has just been evaluated, may be the body of.
void ExposeSubscriptOf(const Frame* frame);

}  // namespace frametap::cpython
