#include "agent/cpython/threads.h"

#include <algorithm>

#include "agent/cpython/frames.h"

#ifdef Py_GIL_DISABLED
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CPython names them.
extern "C" PyAPI_FUNC(void) _PyEval_StopTheWorld(PyInterpreterState*);
extern "C" PyAPI_FUNC(void) _PyEval_StartTheWorld(PyInterpreterState*);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
#endif

namespace frametap::cpython {

#ifdef Py_GIL_DISABLED
OtherThreadsHeld::OtherThreadsHeld() { _PyEval_StopTheWorld(PyInterpreterState_Main()); }
OtherThreadsHeld::~OtherThreadsHeld() { _PyEval_StartTheWorld(PyInterpreterState_Main()); }
#else
OtherThreadsHeld::OtherThreadsHeld() = default;
OtherThreadsHeld::~OtherThreadsHeld() = default;
#endif

bool HasGil() {
  // Before 3.12 this is the state of whichever thread has the GIL.
#if PY_VERSION_HEX < 0x030D0000
  const PyThreadState* own = _PyThreadState_UncheckedGet();
#else
  const PyThreadState* own = PyThreadState_GetUnchecked();
#endif
  return own != nullptr && own->thread_id == pthread_self();
}

bool CanLendGilTo(pthread_t helper) {
  if (!HasGil()) return false;
  const PyThreadState* own = PyThreadState_Get();
  if (kFreeThreaded || FirstComplete(TopFrame(own)) == nullptr) return true;
  bool alone = true;
  ForEachThreadUnguarded(
      [&](const PyThreadState* thread) { alone &= thread == own || thread->thread_id == helper; });
  return alone;
}

void UnlinkFramesOfOtherThreads() {
  ForEachThreadUnguarded([](PyThreadState* thread) {
    if (thread->thread_id == pthread_self()) return;
#if PY_VERSION_HEX >= 0x030A0000 && PY_VERSION_HEX < 0x030D0000
    thread->cframe = &thread->root_cframe;
#endif
#if PY_VERSION_HEX < 0x030B0000
    thread->frame = nullptr;
#elif PY_VERSION_HEX < 0x030D0000
    thread->root_cframe.current_frame = nullptr;
#elif PY_VERSION_HEX < 0x030F0000
    thread->current_frame = nullptr;
#else
    thread->current_frame = thread->base_frame;
#endif
  });
}

size_t HookableStackBytes([[maybe_unused]] const PyThreadState* thread, size_t stack_bytes) {
#if PY_VERSION_HEX < 0x030B0000
  // Every call uses C stack here anyway, and a hook adds only about a tenth to that.
  return stack_bytes / 4;
#elif PY_VERSION_HEX >= 0x030C0000 && PY_VERSION_HEX < 0x030E0000
  // A hooked call takes at least 400 bytes, and 2 from a count of C calls that can be as low as
  // 800. Keep to an eighth of that count too.
  const auto count = static_cast<size_t>(std::max(thread->c_recursion_remaining, 0));
  return std::min(stack_bytes, count / 2 * 400) / 8;
#else
  return stack_bytes / 8;
#endif
}

}  // namespace frametap::cpython
