#include "agent/uplink/verdict.h"

#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "absl/strings/str_cat.h"

namespace frametap::uplink {
namespace {

using buffer::Farewell;
using buffer::FaultState;

// How long another handler may take to end the process, if the kernel confirms the signal, and if
// it does not. After that the fault counts as survived.
constexpr uint64_t kLongestConfirmedNs = 60 * buffer::kNsPerSecond;
constexpr uint64_t kLongestUnconfirmedNs = 2 * buffer::kNsPerSecond;

std::string SignalName(int signal) {
  // sigabbrev_np is newer than the oldest C library that we build for.
  constexpr std::pair<int, const char*> kNames[] = {
      {SIGHUP, "SIGHUP"},   {SIGINT, "SIGINT"},   {SIGQUIT, "SIGQUIT"}, {SIGILL, "SIGILL"},
      {SIGTRAP, "SIGTRAP"}, {SIGABRT, "SIGABRT"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
      {SIGKILL, "SIGKILL"}, {SIGUSR1, "SIGUSR1"}, {SIGSEGV, "SIGSEGV"}, {SIGUSR2, "SIGUSR2"},
      {SIGPIPE, "SIGPIPE"}, {SIGALRM, "SIGALRM"}, {SIGTERM, "SIGTERM"}, {SIGXCPU, "SIGXCPU"},
      {SIGXFSZ, "SIGXFSZ"}, {SIGPROF, "SIGPROF"}, {SIGSYS, "SIGSYS"}};
  for (const auto& [number, name] : kNames) {
    if (number == signal) return name;
  }
  return absl::StrCat("signal ", signal);
}

bool AsksToStop(int signal) {
  return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT ||
         signal == SIGPIPE;
}

bool HasFaultWithin(const Evidence& evidence, uint64_t age_ns) {
  return evidence.fault_state == FaultState::kFatal ||
         (evidence.fault_state == FaultState::kHandedOn && evidence.fault_age_ns < age_ns);
}

void DescribeFault(const Evidence& evidence, v1::ProcessEnd& end) {
  const buffer::Fault& fault = evidence.fault;
  if (fault.code > 0 && fault.code != SI_KERNEL) {
    AddDetail(absl::StrCat("at address 0x", absl::Hex(fault.address)), end);
  } else if (fault.sender > 0 && std::cmp_not_equal(fault.sender, evidence.pid)) {
    AddDetail(absl::StrCat("sent by pid ", fault.sender), end);
  }
}

Verdict Plain(v1::EndCause cause, absl::string_view detail = {}) {
  Verdict verdict{.is_crash =
                      cause == v1::END_CAUSE_OUT_OF_MEMORY || cause == v1::END_CAUSE_VANISHED};
  verdict.end.set_cause(cause);
  AddDetail(detail, verdict.end);
  return verdict;
}

Verdict Exited(const Evidence& evidence, int code) {
  Verdict verdict = Plain(v1::END_CAUSE_EXITED);
  verdict.end.set_exit_code(code);
  if (code != 0 && evidence.farewell == Farewell::kNone &&
      HasFaultWithin(evidence, kLongestUnconfirmedNs)) {
    verdict.is_crash = verdict.died_of_fault = true;
    AddDetail("from a handler of " + SignalName(evidence.fault.signal), verdict.end);
    DescribeFault(evidence, verdict.end);
  }
  return verdict;
}

Verdict Signalled(const Evidence& evidence, int signal, bool dumped_core) {
  Verdict verdict = Plain(v1::END_CAUSE_SIGNAL);
  verdict.end.set_signal(signal);
  verdict.end.set_signal_name(SignalName(signal));
  verdict.is_crash = !AsksToStop(signal);
  verdict.died_of_fault =
      evidence.fault.signal == signal && HasFaultWithin(evidence, kLongestConfirmedNs);
  if (verdict.died_of_fault) DescribeFault(evidence, verdict.end);
  if (evidence.farewell == Farewell::kShutDown) AddDetail("as Python shut down", verdict.end);
  if (dumped_core) AddDetail("core dumped", verdict.end);
  return verdict;
}

bool HasLeftByItself(const Evidence& evidence) {
  return evidence.farewell == Farewell::kExec ||
         (evidence.finished && evidence.farewell == Farewell::kNone);
}

}  // namespace

void AddDetail(absl::string_view text, v1::ProcessEnd& end) {
  absl::StrAppend(end.mutable_detail(), end.detail().empty() ? "" : "; ", text);
}

bool IsWorthWaiting(const Evidence& evidence) {
  if (HasLeftByItself(evidence)) return false;
  return evidence.fate.stage == Fate::Stage::kDying ||
         (evidence.fate.stage == Fate::Stage::kLiving && evidence.finished);
}

Verdict Judge(const Evidence& evidence) {
  if (HasLeftByItself(evidence)) {
    return Plain(evidence.farewell == Farewell::kExec ? v1::END_CAUSE_EXEC
                                                      : v1::END_CAUSE_DETACHED);
  }
  const Fate& fate = evidence.fate;
  const auto out_of_memory = [] {
    return Plain(v1::END_CAUSE_OUT_OF_MEMORY,
                 "the kernel counted a kill for lack of memory just then");
  };
  if (fate.status) {
    const int status = *fate.status;
    if (WIFEXITED(status)) return Exited(evidence, WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGKILL && fate.oom_kill) return out_of_memory();
    return Signalled(evidence, WTERMSIG(status), WCOREDUMP(status) != 0);
  }

  if (evidence.fault_state == FaultState::kFatal) {
    return Signalled(evidence, evidence.fault.signal, false);
  }
  if (evidence.farewell == Farewell::kExit) return Exited(evidence, evidence.exit_code);
  if (evidence.farewell == Farewell::kShutDown) return Plain(v1::END_CAUSE_EXITED);
  // Its memory has gone, and yet it lives.
  if (fate.stage == Fate::Stage::kLiving) return Plain(v1::END_CAUSE_EXEC);
  if (HasFaultWithin(evidence, kLongestUnconfirmedNs)) {
    return Signalled(evidence, evidence.fault.signal, false);
  }
  if (fate.oom_kill) return out_of_memory();
  return Plain(v1::END_CAUSE_VANISHED, "the kernel gave no exit status");
}

}  // namespace frametap::uplink
