#pragma once

#include "agent/cpython/python.h"

#include <pthread.h>

#include <cstddef>

namespace frametap::cpython {

// FRAMETAP_PER_RUNNER marks a variable that has one user at a time: whoever has the GIL, or with no
// GIL, each thread. Mutex guards what the GIL would; waiting for it lets the world be stopped.
#ifdef Py_GIL_DISABLED
inline constexpr bool kFreeThreaded = true;
#define FRAMETAP_PER_RUNNER thread_local
class Mutex {
 public:
  void lock() { PyMutex_Lock(&mutex_); }
  void unlock() { PyMutex_Unlock(&mutex_); }

 private:
  PyMutex mutex_{};
};
#else
inline constexpr bool kFreeThreaded = false;
#define FRAMETAP_PER_RUNNER
struct Mutex {
  void lock() {}
  void unlock() {}
};
#endif

// While it lives no other thread runs Python code or a hook, so their frames can be read. Holding
// the GIL means that already; a free-threaded interpreter has to be stopped. Run no Python code
// meanwhile.
class OtherThreadsHeld {
 public:
  OtherThreadsHeld();
  OtherThreadsHeld(const OtherThreadsHeld&) = delete;
  OtherThreadsHeld& operator=(const OtherThreadsHeld&) = delete;
  ~OtherThreadsHeld();  // NOLINT(performance-trivially-destructible): only with a GIL.
};

// For when no other thread can run, as in a forked child.
template <typename Visit>
void ForEachThreadUnguarded(Visit visit) {
  // A thread state joins at the head, and leaves only while it has the GIL.
  for (PyThreadState* thread = PyInterpreterState_ThreadHead(PyInterpreterState_Main());
       thread != nullptr; thread = PyThreadState_Next(thread)) {
#if PY_VERSION_HEX >= 0x030A0000 && PY_VERSION_HEX < 0x030D0000
    if (thread->cframe == nullptr) continue;  // A thread with no GIL is still filling it in.
#endif
    visit(thread);
  }
}

template <typename Visit>
void ForEachThread(const OtherThreadsHeld& /*proof*/, Visit visit) {
  ForEachThreadUnguarded(visit);
}

// Whether this thread has the GIL. PyGILState_Check says yes to all once there is a subinterpreter.
bool HasGil();

// Needs no GIL. Whether this thread has it, and can let go of it in the midst of a fork from C:
// either no Python code has called it, or no thread but `helper` can then run any.
bool CanLendGilTo(pthread_t helper);

// In a child forked from C, where Python keeps the states of the threads that are gone. Their
// frames are linked through C stacks that new threads will use again, so this unlinks them.
void UnlinkFramesOfOtherThreads();

// How much of a thread's C stack may lie above a hooked call. What hooks use is lost to the
// application's own recursion, so the share is small.
size_t HookableStackBytes(const PyThreadState* thread, size_t stack_bytes);

}  // namespace frametap::cpython
