#include "agent/cpython/threads.h"

#include <algorithm>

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
