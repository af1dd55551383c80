#include "agent/crash/witness.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "agent/crash/report.h"
#include "agent/crash/signal_stack.h"
#include "agent/crash/signals.h"
#include "agent/crash/taps.h"

namespace frametap::crash {
namespace {

int PrepareMainThread(void* /*unused*/) {
  EnsureSignalStack();
  return 0;
}

}  // namespace

void Witness::Watch(const Options& options, buffer::Writer& writer) {
  if (!options.crash_handler) return;
  if (!rules_) {
    std::string error;
    auto policy = capture::Policy::Compile(options, &error);
    if (policy == nullptr) return;
    rules_ = {std::move(policy), !options.probe_deny.empty() || !options.probe_allow.empty()};
    if (syscall(SYS_gettid) != getpid()) Py_AddPendingCall(PrepareMainThread, nullptr);
  }
  Report::Direct(&writer, &*rules_);
  EnsureSignalStack();
  CatchSignals();
  InstallTaps();
}

void Witness::Stop() {
  if (!rules_) return;
  RemoveTaps();
  StopCatchingSignals();
  Report::Direct(nullptr, nullptr);
  rules_.reset();
}

void Witness::Tend() const {
  if (rules_) KeepCatchingSignals();
}

void Witness::LetGoOfParent() { Report::ResetAfterFork(); }

}  // namespace frametap::crash
