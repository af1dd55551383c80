#include "agent/cpython/threads.h"

#include "agent/runtime/control_thread.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <new>

namespace frametap::runtime {

int ControlThread::Start(Work& work) {
  if (work_ != nullptr) return 0;
  work_ = &work;
  stopping_ = false;
  // The thread inherits this mask, so it never takes a signal that the application waits for.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int error = pthread_create(&thread_, nullptr, Run, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (error != 0) work_ = nullptr;
  return error;
}

void ControlThread::Stop() {
  if (work_ == nullptr) return;
  stopping_ = true;
  work_->Wake();
  PyThreadState* saved = PyEval_SaveThread();
  pthread_join(thread_, nullptr);
  // The join returns a moment before the kernel drops the thread, and os.fork() warns if it finds
  // one. The wait is bounded because a debugger can keep a thread's entry.
  for (int tries = 0; tries < 10'000 && syscall(SYS_tgkill, getpid(), kernel_id_.load(), 0) == 0;
       ++tries) {
    sched_yield();
  }
  PyEval_RestoreThread(saved);
  work_ = nullptr;
}

void ControlThread::KeepFromGil() {
  ++forks_;
  if (!at_gil_ || pthread_equal(thread_, pthread_self()) != 0) return;
  const bool lends = cpython::CanLendGilTo(thread_);
  if (!lends && cpython::HasGil()) return;
  PyThreadState* saved = lends ? PyEval_SaveThread() : nullptr;
  // Bounded, since whoever has the GIL may be waiting to fork too.
  for (int waited_ms = 0; at_gil_ && waited_ms < 1000; ++waited_ms) usleep(1000);
  if (lends) PyEval_RestoreThread(saved);
}

void ControlThread::Forget() {
  work_ = nullptr;
  forks_ = 0;
  at_gil_ = false;
}

void ControlThread::DoWork() {
  at_gil_ = true;
  if (forks_ > 0) {
    at_gil_ = false;
    usleep(1000);
    return;
  }
  const PyGILState_STATE state = PyGILState_Ensure();
  try {
    work_->Do();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next round tries again.
  }
  PyGILState_Release(state);
  at_gil_ = false;
}

void* ControlThread::Run(void* self) {
  auto& thread = *static_cast<ControlThread*>(self);
  thread.kernel_id_ = syscall(SYS_gettid);
  pthread_setname_np(pthread_self(), "frametap");
  thread.work_->Enter();
  // Python is finalised under us only if the application has cleared the atexit handlers.
  while (!thread.stopping_ && !cpython::IsFinalizing()) {
    if (thread.work_->Wait(thread.stopping_) && !cpython::IsFinalizing()) thread.DoWork();
  }
  thread.work_->Leave();
  return nullptr;
}

}  // namespace frametap::runtime
