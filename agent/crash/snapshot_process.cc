#include "agent/crash/snapshot_process.h"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstddef>

namespace frametap::crash {
namespace {

constexpr unsigned kLongestSeconds = 2;
constexpr suseconds_t kLongestStepCpuUs = 100'000;

// Untouched, and so without memory, except in a copy.
alignas(64) std::array<std::byte, size_t{512} << 10> stack;
sigjmp_buf way_out;
volatile sig_atomic_t in_step = 0;

void AbandonStep(int /*signal*/) {
  if (in_step == 0) _exit(0);
  siglongjmp(way_out, 1);  // NOLINT(cert-err52-cpp)
}

void LimitCpuTime(suseconds_t microseconds) {
  const itimerval timer{.it_value = {.tv_usec = microseconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

int RunCopy(void* work) {
  sigset_t handled;
  sigemptyset(&handled);
  const auto handle = [&handled](int signal, void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = SA_NODEFER;
    sigaction(signal, &action, nullptr);
    sigaddset(&handled, signal);
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGPROF}) {
    handle(signal, AbandonStep);
  }
  handle(SIGALRM, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &handled, nullptr);  // NOLINT(concurrency-mt-unsafe): one thread.
  alarm(kLongestSeconds);
  reinterpret_cast<void (*)()>(work)();
  return 0;
}

}  // namespace

void RunInSnapshot(void (*work)()) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  // Unlike fork(), this takes no lock and runs no handlers. With no exit signal in the flags,
  // neither SIGCHLD nor a plain wait() reveals the copy.
  const pid_t pid = clone(RunCopy, stack.data() + stack.size(), CLONE_FILES | CLONE_FS,
                          reinterpret_cast<void*>(work));
  if (pid > 0) syscall(SYS_wait4, pid, nullptr, __WALL, nullptr);  // No cancellation point.
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool Survives(void (*step)(const void*), const void* argument) {
  volatile bool survived = false;
  if (sigsetjmp(way_out, 1) == 0) {  // NOLINT(cert-err52-cpp)
    in_step = 1;
    LimitCpuTime(kLongestStepCpuUs);
    step(argument);
    survived = true;
  }
  LimitCpuTime(0);
  in_step = 0;
  return survived;
}

}  // namespace frametap::crash
