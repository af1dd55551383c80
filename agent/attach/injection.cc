#include "agent/attach/injection.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "absl/strings/str_cat.h"
#include "agent/attach/safe_point.h"
#include "agent/attach/seccomp.h"
#include "agent/attach/stub.h"
#include "proto/wire/status.h"

namespace frametap::attach {
namespace {

using Clock = std::chrono::steady_clock;

// Why a thread has stopped. Any other value under kEventStop is a signal that it is about to take.
constexpr int kSyscallStop = SIGTRAP | 0x80;
constexpr int kEventStop = PTRACE_EVENT_STOP << 8;
constexpr int kInterruptStop = kEventStop | SIGTRAP;

// All but glibc's own two: a thread that calls setuid() waits, with a lock, until all take those.
constexpr uint64_t kBlockedSignals = ~(uint64_t{3} << 31);

bool IsSignal(int stop) { return stop < kEventStop && stop != kSyscallStop; }

std::string_view BytesOf(const auto& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// One try at one thread. At every step the thread could be let go and would carry on correctly,
// which is what the kernel does if the tracing thread ends or is killed.
class Attempt {
 public:
  Attempt(const Process& process, const Interpreter& interpreter, std::string_view mailbox,
          pid_t thread)
      : process_(process), interpreter_(interpreter), mailbox_(mailbox), thread_(thread) {}

  ~Attempt() { Trace(PTRACE_DETACH, PendingSignal()); }

  // False if this was not the moment.
  absl::StatusOr<bool> Run() {
    if (!Trace(PTRACE_SEIZE, PTRACE_O_TRACESYSGOOD)) {
      const int error = errno;
      const ProcStatus status(thread_);
      if (error == ESRCH || status.Number("TracerPid") != 0 || status.Text("VmSize").empty()) {
        return false;
      }
      return absl::PermissionDeniedError(absl::StrCat("ptrace failed: ", std::strerror(error),
                                                      ". Run this as root, outside any sandbox"));
    }
    if (!Trace(PTRACE_INTERRUPT) || !AwaitStop()) return false;
    HideInterruption(registers_);
    const Registers original = registers_;
    if (!SetRegisters(original) || stop_ != kInterruptStop ||
        !IsAtSafePoint(process_, interpreter_, thread_, original)) {
      return false;
    }
    FRAMETAP_TRY(CheckSeccomp(thread_));
    FRAMETAP_TRY(EnterStub(original));
    return FollowStub(original);
  }

 private:
  bool Trace(__ptrace_request request, uintptr_t data = 0) const {
    return ptrace(request, thread_, nullptr, data) == 0;
  }
  bool SetRegisters(const Registers& registers) const {
    return Trace(PTRACE_SETREGS, reinterpret_cast<uintptr_t>(&registers));
  }
  int PendingSignal() const { return IsSignal(stop_) ? stop_ : 0; }

  // False if the thread has ended or does not stop.
  bool AwaitStop() {
    stop_ = 0;
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (const auto deadline = Clock::now() + kPatience; Clock::now() < deadline;) {
      // Without WNOWAIT, a signal that we were told of would be lost if we died.
      siginfo_t info{};
      if (waitid(P_PID, thread_, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        break;
      if (info.si_pid != 0) {
        stop_ = info.si_code == CLD_TRAPPED ? info.si_status : 0;
        return Trace(PTRACE_GETREGS, reinterpret_cast<uintptr_t>(&registers_));
      }
      const timespec moment{.tv_nsec = 1'000'000};
      sigtimedwait(&child, nullptr, &moment);
    }
    return false;
  }

  absl::Status EnterStub(const Registers& original) {
    const Registers r = AsResumed(original);
    const StubFrame frame{
        kBlockedSignals, 0,     mailbox_.size(), 0,     ENOMEM,   r.r15, r.r14, r.r13,
        r.r12,           r.r11, r.r10,           r.r9,  r.r8,     r.rbp, r.rdi, r.rsi,
        r.rdx,           r.rcx, r.rbx,           r.rax, r.eflags, r.rip};
    frame_ = original.rsp - kRedZoneBytes - sizeof frame;
    Registers entry = original;
    entry.rip = interpreter_.stub_address;
    entry.rsp = frame_;
    entry.orig_rax = -1;  // Or the kernel would restart the interrupted call in the stub.
    if (process_.Write(entry.rip, GetStub().code) && process_.Write(frame_, BytesOf(frame)) &&
        SetRegisters(entry)) {
      return absl::OkStatus();
    }
    return absl::FailedPreconditionError(
        "its memory cannot be written: it has just ended or called exec, or the kernel was booted "
        "with proc_mem.force_override=never");
  }

  bool IsLeavingCallBefore(uint64_t offset) const {
    return stop_ == kSyscallStop && registers_.rip == interpreter_.stub_address + offset &&
           static_cast<int64_t>(registers_.rax) != -ENOSYS;
  }

  bool FillMailbox(uint64_t address) const {
    constexpr size_t kMark = sizeof Mailbox::total_bytes;
    return process_.Write(address + kMark, mailbox_.substr(kMark)) &&
           process_.Write(address, mailbox_.substr(0, kMark));
  }

  absl::StatusOr<bool> FollowStub(const Registers& original) {
    bool masked = false;
    bool filled = false;
    while (!IsLeavingCallBefore(GetStub().done)) {
      // If the process is stopped, or the stub is stuck behind a lock, it finishes by itself later.
      if (!Trace(PTRACE_SYSCALL, PendingSignal()) || !AwaitStop() || stop_ >= kEventStop) {
        return filled;
      }
      if (IsSignal(stop_) && !masked) {
        SetRegisters(original);  // The signal must find the thread where it was.
        return false;
      }
      masked = true;
      if (IsLeavingCallBefore(GetStub().mapped) && static_cast<int64_t>(registers_.rax) > 0) {
        filled = FillMailbox(registers_.rax);
      }
    }
    StubFrame frame{};
    process_.Read(frame_, &frame, sizeof frame);
    // From a stop like the first, the kernel itself decides between restarting the call and EINTR,
    // as it would have for the signals that came meanwhile.
    if (Trace(PTRACE_INTERRUPT) && Trace(PTRACE_CONT) && AwaitStop()) SetRegisters(original);
    if (frame.error == 0) return true;
    return absl::ResourceExhaustedError(
        absl::StrCat("it cannot start a thread: ", std::strerror(static_cast<int>(frame.error)),
                     ". Raise its limits on tasks and memory"));
  }

  const Process& process_;
  const Interpreter& interpreter_;
  std::string_view mailbox_;
  pid_t thread_;
  int stop_ = 0;
  Registers registers_{};
  uint64_t frame_ = 0;
};

// On a thread of its own, whose end releases even a target that never stopped. Ctrl-C and Ctrl-Z
// wait until it is over.
absl::StatusOr<bool> Try(const Process& process, const Interpreter& interpreter,
                         std::string_view mailbox, pid_t thread) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  absl::StatusOr<bool> result;
  std::thread([&] { result = Attempt(process, interpreter, mailbox, thread).Run(); }).join();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return result;
}

}  // namespace

absl::Status Inject(const Process& process, const Interpreter& interpreter,
                    std::string_view mailbox) {
  constexpr int kRoundsForMainThreadAlone = 50;
  const auto deadline = Clock::now() + kPatience;
  for (int round = 0; Clock::now() < deadline; ++round) {
    if (process.HasEnded()) return absl::NotFoundError("it has ended, or called exec");
    // One thread a round, which keeps the stops few in a process with hundreds.
    const std::vector<pid_t> threads = process.Threads();
    const bool main = round < kRoundsForMainThreadAlone || threads.empty();
    const pid_t thread = main ? process.pid() : threads[round % threads.size()];
    if (IsWorthStopping(thread)) {
      FRAMETAP_ASSIGN(const bool done, Try(process, interpreter, mailbox, thread));
      if (done) return absl::OkStatus();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return absl::DeadlineExceededError(
      absl::StrCat("none of its threads came to a safe point in ", kPatience.count(),
                   " s. It is stuck in native code, or frozen. Try again later"));
}

}  // namespace frametap::attach
