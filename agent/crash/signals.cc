#include "agent/crash/report.h"

#include "agent/crash/signals.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "agent/buffer/clock.h"
#include "agent/cpython/builtin_tap.h"
#include "agent/cpython/errors.h"

namespace frametap::crash {
namespace {

using buffer::FaultState;
using SignalAction = struct sigaction;

// A virtual machine may take faults all the time, and recover. After this many, a fault is captured
// only once its handler has given up.
constexpr uint64_t kMostHandedOn = 3;

constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

struct Chain {
  bool is_in = false;  // Our handler is somewhere among the signal's.
  SignalAction previous{};
  std::atomic<uint64_t> handed_on = 0;
};
std::array<Chain, SIGSEGV + 1> chains;
std::atomic<bool> dying = false;

SignalAction CurrentAction(int signal) {
  SignalAction action{};
  sigaction(signal, nullptr, &action);
  return action;
}

bool WasSent(const siginfo_t& info) { return info.si_code <= 0; }

buffer::Fault FaultOf(const siginfo_t& info) {
  return {.ticks = buffer::Ticks(),
          .address = WasSent(info) ? 0 : reinterpret_cast<uintptr_t>(info.si_addr),
          .signal = info.si_signo,
          .code = info.si_code,
          .sender = WasSent(info) ? info.si_pid : 0};
}

// The kernel drops a signal that is sent to a container's first process and has no handler. One
// that it sends itself still comes from abort() or faulthandler, which then die by other means.
bool DefaultActionKills(const siginfo_t& info) {
  return getpid() != 1 || !WasSent(info) || info.si_pid == 1;
}

void ReportFatal(const siginfo_t& info, bool captured) {
  const Report report;
  // The first fault is the one to keep.
  if (dying.exchange(true) || report.writer() == nullptr) return;
  if (!captured) report.Capture(FaultOf(info));
  report.writer()->header().ending.fault_state = FaultState::kFatal;
  report.writer()->WaitForDelivery();
}

// The signal waits until this handler returns, so a core dump has the registers and the siginfo of
// the fault itself. Leaving it to the instruction to fault again would not do: it might not.
void DieOnReturn(siginfo_t info) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, info.si_signo);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  std::signal(info.si_signo, SIG_DFL);
  if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), info.si_signo, &info) != 0) {
    std::raise(info.si_signo);
  }
}

bool ReportHandedOn(const siginfo_t& info) {
  const Report report;
  if (dying || report.writer() == nullptr) return false;
  report.Capture(FaultOf(info));
  return true;
}

void ReportRecovery() {
  const Report report;
  if (dying || report.writer() == nullptr) return;
  report.writer()->header().ending.fault_state = FaultState::kNone;
}

void HandleSignal(int signal, siginfo_t* given, void* context) {
  const int saved_errno = errno;
  // Code that saves and restores handlers with signal() leaves ours without a siginfo.
  const siginfo_t info =
      given != nullptr && given->si_signo == signal ? *given : siginfo_t{.si_signo = signal};
  Chain& chain = chains[signal];
  const SignalAction previous = chain.previous;
  if (previous.sa_handler == SIG_DFL) {
    if (DefaultActionKills(info)) ReportFatal(info, false);
    DieOnReturn(info);
    errno = saved_errno;
    return;
  }

  // First, since the other handler may not return.
  const bool captured =
      (signal == SIGABRT || chain.handed_on++ < kMostHandedOn) && ReportHandedOn(info);
  errno = saved_errno;
  if ((previous.sa_flags & SA_SIGINFO) != 0) {
    previous.sa_sigaction(signal, given, context);
  } else {
    previous.sa_handler(signal);
  }
  const int errno_after = errno;
  // A handler gives up by restoring the default. abort() does that itself after a handler returns.
  const bool given_up =
      CurrentAction(signal).sa_handler == SIG_DFL || (signal == SIGABRT && info.si_pid == getpid());
  if (!given_up) {
    if (captured) ReportRecovery();
  } else if (getpid() == 1 && DefaultActionKills(info)) {
    ReportFatal(info, captured);  // The uplink will not be there to see the end.
  } else if (!captured) {
    ReportHandedOn(info);
  }
  errno = errno_after;
}

bool IsOurs(const SignalAction& action) { return action.sa_sigaction == HandleSignal; }

void Catch(int signal, const SignalAction& previous) {
  // With its mask and flags, the other handler runs just as it asked to.
  SignalAction ours = previous;
  if (previous.sa_handler == SIG_DFL) {
    ours = {};
    ours.sa_flags = SA_ONSTACK | SA_RESTART;
  }
  ours.sa_sigaction = HandleSignal;
  ours.sa_flags |= SA_SIGINFO;
  chains[signal].previous = previous;
  SignalAction replaced{};
  chains[signal].is_in = sigaction(signal, &ours, &replaced) == 0;
  // Another thread has just set its own.
  if (chains[signal].is_in && replaced.sa_handler != previous.sa_handler) {
    sigaction(signal, &replaced, nullptr);
  }
}

// Whether it is the C handler behind `signal.signal`. Going on top of any other could make a loop,
// as that one may call ours.
bool IsPythons(int signal, const SignalAction& action) {
  static void (*pythons)(int) = nullptr;
  if (pythons == nullptr && (action.sa_flags & (SA_SIGINFO | SA_NODEFER)) == 0) {
    const cpython::SavedError saved;
    const cpython::Ref getsignal = cpython::LoadedAttribute("_signal", "getsignal");
    const cpython::Ref handler(getsignal && PyCFunction_Check(getsignal.get())
                                   ? PyObject_CallFunction(getsignal.get(), "i", signal)
                                   : nullptr);
    if (handler && PyCallable_Check(handler.get()) != 0) pythons = action.sa_handler;
  }
  return action.sa_handler == pythons;
}

void CatchSignals(bool from_anyone) {
  for (const int signal : kSignals) {
    const SignalAction current = CurrentAction(signal);
    if (dying || IsOurs(current) || current.sa_handler == SIG_IGN) continue;
    if (current.sa_handler == SIG_DFL || IsPythons(signal, current) ||
        (from_anyone && !chains[signal].is_in)) {
      Catch(signal, current);
    }
  }
}

}  // namespace

void CatchSignals() {
  dying = false;
  CatchSignals(true);
}

void KeepCatchingSignals() { CatchSignals(false); }

void StopCatchingSignals() {
  for (const int signal : kSignals) {
    if (!IsOurs(CurrentAction(signal))) continue;
    sigaction(signal, &chains[signal].previous, nullptr);
    chains[signal].is_in = false;
  }
}

}  // namespace frametap::crash
