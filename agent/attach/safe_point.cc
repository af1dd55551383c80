#include "agent/attach/safe_point.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <sstream>

namespace frametap::attach {
namespace {

// Results that only the kernel and tracers see.
constexpr int64_t kRestartUnlessHandlerForbids = -512;  // ERESTARTSYS
constexpr int64_t kRestartAlways = -513;                // ERESTARTNOINTR
constexpr int64_t kRestartUnlessHandled = -514;         // ERESTARTNOHAND
constexpr int64_t kRestartWithTimeLeft = -516;          // ERESTART_RESTARTBLOCK

constexpr int64_t kEpollPwait2 = 441;  // Older C libraries have no name for it.
constexpr uint64_t kSyscallInstructionBytes = 2;

// No allocator does, not even on a background thread.
bool WaitsForDescriptor(int64_t call) {
  constexpr std::array<int64_t, 13> kCalls = {
      SYS_accept,   SYS_accept4, SYS_epoll_pwait, kEpollPwait2, SYS_epoll_wait,
      SYS_poll,     SYS_ppoll,   SYS_pselect6,    SYS_read,     SYS_readv,
      SYS_recvfrom, SYS_recvmsg, SYS_select};
  return std::ranges::count(kCalls, call) != 0;
}

bool IsSafeWait(int64_t call, uint64_t second_argument) {
  const auto operation = static_cast<int>(second_argument);
  switch (call) {
    // Conditions and semaphores, and so the GIL and Python's locks; and mutexes that processes
    // share. An allocator's mutex is a FUTEX_WAIT_PRIVATE.
    case SYS_futex:
      return (operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET || operation == FUTEX_WAIT ||
             operation == FUTEX_LOCK_PI;
    // A timed wait that was stopped before. It still has the first call's arguments.
    case SYS_restart_syscall:
      return second_argument != FUTEX_WAIT_PRIVATE;
    case SYS_clock_nanosleep:
    case SYS_flock:
    case SYS_nanosleep:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
    case SYS_wait4:
    case SYS_waitid:
      return true;
    default:
      return WaitsForDescriptor(call);
  }
}

// Starting these again would start their timeout again. Their callers expect EINTR, as after
// Ctrl-Z, and wait for the time that is left.
bool HasTimeoutThatWouldRestart(const Registers& registers) {
  switch (registers.orig_rax) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      return static_cast<int>(registers.r10) >= 0;
    case kEpollPwait2:
      return registers.r10 != 0;
    case SYS_rt_sigtimedwait:
      return registers.rdx != 0;
    default:
      return false;
  }
}

// The kernel's reason for leaving a system call early, or zero.
int64_t Interruption(const Registers& registers) {
  const auto result = static_cast<int64_t>(registers.rax);
  const bool early = result == -EINTR || result == kRestartUnlessHandlerForbids ||
                     result == kRestartAlways || result == kRestartUnlessHandled ||
                     result == kRestartWithTimeLeft;
  return early && static_cast<int64_t>(registers.orig_rax) >= 0 ? result : 0;
}

bool WasWaitingSafely(const Registers& registers) {
  return Interruption(registers) != 0 &&
         IsSafeWait(static_cast<int64_t>(registers.orig_rax), registers.rsi);
}

bool HasStackRoom(const Process& process, uint64_t top) {
  const uint64_t needed = kRedZoneBytes + sizeof(StubFrame) + kStubStackBytes;
  const Mapping* stack = process.MappingAt(top);
  if (stack != nullptr && stack->name != "[stack]") return top - stack->range.start >= needed;
  char byte = 0;  // Reading there grows the main stack, if its limit allows.
  return process.Read(top - needed, &byte, 1);
}

// A handler may have interrupted anything, malloc included. It returns to code that calls
// rt_sigreturn. Old stack can hold that address too, so the search goes deep only if a signal that
// has a handler is blocked, as it is while the handler runs.
bool MayBeInSignalHandler(const Process& process, const Interpreter& interpreter, pid_t thread,
                          const Registers& registers) {
  constexpr std::string_view kSigreturn("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9);
  const ProcStatus status(thread);
  const bool likely = (status.Number("SigBlk", 16) & status.Number("SigCgt", 16)) != 0;
  const size_t depth = likely ? 64 << 10 : WasWaitingSafely(registers) ? 0 : 512;
  return std::ranges::any_of(process.ReadWords(registers.rsp, depth), [&](uint64_t word) {
    std::string code(kSigreturn.size(), '\0');
    return interpreter.libc.HasCodeAt(word) && process.Read(word, code.data(), code.size()) &&
           code == kSigreturn;
  });
}

// As opposed to the thread of an allocator, or of a runtime such as Go's with stacks of its own.
bool IsOrdinaryThread(const Process& process, const Interpreter& interpreter, pid_t thread,
                      const Registers& registers) {
  return thread == process.pid() ||
         (WaitsForDescriptor(static_cast<int64_t>(registers.orig_rax)) &&
          interpreter.libc.HasCodeAt(registers.rip)) ||
         std::ranges::any_of(process.ReadWords(registers.rsp, 1024),
                             [&](uint64_t word) { return interpreter.python.HasCodeAt(word); });
}

}  // namespace

bool IsWorthStopping(pid_t thread) {
  const std::string text = ReadFile(ProcPath(thread, "syscall"));
  int64_t call = -1;
  uint64_t first = 0;
  uint64_t second = 0;
  std::istringstream(text) >> call >> std::hex >> first >> second;
  return text.empty() || text.starts_with("running") || IsSafeWait(call, second);
}

bool IsAtSafePoint(const Process& process, const Interpreter& interpreter, pid_t thread,
                   const Registers& registers) {
  const bool waiting =
      WasWaitingSafely(registers) && IsOrdinaryThread(process, interpreter, thread, registers);
  const bool in_python =
      static_cast<int64_t>(registers.orig_rax) < 0 && interpreter.IsOwnCode(registers.rip);
  return (waiting || in_python) && HasStackRoom(process, registers.rsp) &&
         !MayBeInSignalHandler(process, interpreter, thread, registers);
}

void HideInterruption(Registers& registers) {
  if (Interruption(registers) == -EINTR && WasWaitingSafely(registers) &&
      !HasTimeoutThatWouldRestart(registers)) {
    registers.rax = kRestartUnlessHandled;
  }
}

Registers AsResumed(Registers registers) {
  const int64_t reason = Interruption(registers);
  if (reason != 0 && reason != -EINTR) {
    registers.rax = reason == kRestartWithTimeLeft ? SYS_restart_syscall : registers.orig_rax;
    registers.rip -= kSyscallInstructionBytes;
  }
  return registers;
}

}  // namespace frametap::attach
