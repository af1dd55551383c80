#include "agent/attach/seccomp.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <cerrno>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "agent/attach/process.h"

namespace frametap::attach {
namespace {

struct Call {
  uint32_t number;
  const char* name;
};

// What the stub, pthread_create, the loader and the extension call.
#define CALL(name) \
  Call { SYS_##name, #name }
constexpr std::array kCalls = {CALL(clock_gettime),
                               CALL(clock_nanosleep),
                               CALL(clone),
                               Call{435, "clone3"},
                               CALL(close),
                               CALL(connect),
                               CALL(exit),
                               CALL(fcntl),
                               CALL(flock),
                               CALL(fstat),
                               CALL(ftruncate),
                               CALL(futex),
                               CALL(getcwd),
                               CALL(geteuid),
                               CALL(getpeername),
                               CALL(getpid),
                               CALL(getrandom),
                               CALL(getsockname),
                               CALL(getsockopt),
                               CALL(gettid),
                               CALL(madvise),
                               CALL(memfd_create),
                               CALL(mmap),
                               CALL(mprotect),
                               CALL(munmap),
                               CALL(newfstatat),
                               CALL(openat),
                               CALL(prctl),
                               CALL(pread64),
                               CALL(prlimit64),
                               CALL(read),
                               CALL(readlink),
                               CALL(restart_syscall),
                               Call{334, "rseq"},
                               CALL(rt_sigaction),
                               CALL(rt_sigprocmask),
                               CALL(sched_getaffinity),
                               CALL(sched_yield),
                               CALL(sendmsg),
                               CALL(sendto),
                               CALL(set_robust_list),
                               CALL(sigaltstack),
                               CALL(socket),
                               CALL(tgkill),
                               CALL(write)};
#undef CALL

using Value = std::optional<uint32_t>;  // Nothing where it depends on the call's arguments.

bool IsPunishment(uint32_t verdict) {
  constexpr uint32_t kUserNotify = 0x7fc00000;  // The wheel's kernel headers are older than it.
  const uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
  return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG && action != SECCOMP_RET_TRACE &&
         action != kUserNotify && action != SECCOMP_RET_ERRNO;
}

std::optional<bool> Test(const sock_filter& jump, Value value) {
  if (!value || BPF_SRC(jump.code) != BPF_K) return std::nullopt;
  switch (BPF_OP(jump.code)) {
    case BPF_JEQ:
      return *value == jump.k;
    case BPF_JGT:
      return *value > jump.k;
    case BPF_JGE:
      return *value >= jump.k;
    default:
      return (*value & jump.k) != 0;
  }
}

Value Accumulator(const sock_filter& step, uint32_t call) {
  if (step.code != (BPF_LD | BPF_W | BPF_ABS)) return std::nullopt;
  if (step.k == offsetof(seccomp_data, nr)) return call;
  if (step.k == offsetof(seccomp_data, arch)) return AUDIT_ARCH_X86_64;
  return std::nullopt;
}

// A container's runtime gives all its processes the same filters, and these only make calls fail.
bool HasOurOwnFilters(pid_t thread, const ProcStatus& status) {
  const ProcStatus own(getpid());
  return own.Number("Seccomp") == SECCOMP_MODE_FILTER &&
         own.Text("Seccomp_filters") == status.Text("Seccomp_filters") &&
         ReadFile(ProcPath(thread, "cgroup")) == ReadFile("/proc/self/cgroup");
}

}  // namespace

bool MayPunish(std::span<const sock_filter> filter, uint32_t call) {
  // Jumps only go forward, so one pass finds every instruction that can be reached.
  struct Arrival {
    bool reached = false;
    Value value;
  };
  std::vector<Arrival> arrivals(filter.size());
  const auto reach = [&arrivals](size_t index, Value value) {
    if (index >= arrivals.size()) return;
    Arrival& arrival = arrivals[index];
    arrival = {true, arrival.reached && arrival.value != value ? std::nullopt : value};
  };
  reach(0, std::nullopt);
  for (size_t index = 0; index < filter.size(); ++index) {
    const auto [reached, value] = arrivals[index];
    if (!reached) continue;
    const sock_filter& step = filter[index];
    if (BPF_CLASS(step.code) == BPF_RET) {
      if (BPF_RVAL(step.code) != BPF_K || IsPunishment(step.k)) return true;
    } else if (BPF_CLASS(step.code) != BPF_JMP) {
      reach(index + 1, Accumulator(step, call));
    } else if (BPF_OP(step.code) == BPF_JA) {
      reach(index + 1 + step.k, value);
    } else {
      const std::optional<bool> taken = Test(step, value);
      if (taken != false) reach(index + 1 + step.jt, value);
      if (taken != true) reach(index + 1 + step.jf, value);
    }
  }
  return false;
}

absl::Status CheckSeccomp(pid_t thread) {
  const ProcStatus status(thread);
  if (status.Number("Seccomp") == SECCOMP_MODE_DISABLED || HasOurOwnFilters(thread, status)) {
    return absl::OkStatus();
  }
  std::vector<sock_filter> filter(BPF_MAXINSNS);
  for (long index = 0;; ++index) {
    const long size = ptrace(PTRACE_SECCOMP_GET_FILTER, thread, index, filter.data());
    if (size < 0 && errno == ENOENT) return absl::OkStatus();
    if (size < 0) {
      return absl::FailedPreconditionError(
          "it has a seccomp filter that could kill it for starting the agent, and that cannot be "
          "read from here. Run this as root on the host, or start it with `frametap run`");
    }
    for (const Call& call : kCalls) {
      if (!MayPunish(std::span(filter).first(size), call.number)) continue;
      return absl::FailedPreconditionError(absl::StrCat(
          "its seccomp filter could kill it for calling ", call.name,
          ", as the agent does. Allow that call (under systemd, in SystemCallFilter)"));
    }
  }
}

}  // namespace frametap::attach
