#include "agent/crash/report.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <utility>

#include "agent/crash/snapshot_process.h"

namespace frametap::crash {
namespace {

// Longer than a capture may take.
constexpr int kLongestWaitMs = 4000;

std::atomic<long> user = 0;
std::atomic<buffer::Writer*> current_writer = nullptr;
std::atomic<const CaptureRules*> current_rules = nullptr;

}  // namespace

Report::Report() {
  const long self = syscall(SYS_gettid);
  for (int waited_ms = 0; waited_ms < kLongestWaitMs; ++waited_ms) {
    long other = 0;
    held_ = user.compare_exchange_strong(other, self);
    if (held_ || other == self) return;
    const timespec pause{0, 1'000'000};
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &pause, nullptr);  // No cancellation point.
  }
}

Report::~Report() {
  if (held_) user = 0;
}

buffer::Writer* Report::writer() const {
  buffer::Writer* writer = held_ ? current_writer.load() : nullptr;
  // A child of vfork() or of a bare clone() still has its parent's.
  return writer != nullptr && std::cmp_equal(writer->header().identity.pid, getpid()) ? writer
                                                                                      : nullptr;
}

void Report::Direct(buffer::Writer* writer, const CaptureRules* rules) {
  const Report report;
  current_writer = writer;
  current_rules = rules;
}

void Report::ResetAfterFork() {
  user = 0;
  current_writer = nullptr;
}

void Report::Capture(const buffer::Fault& fault) const {
  buffer::Ending& ending = writer()->header().ending;
  ending.stack_bytes = 0;
  ending.stacks_are_complete = 0;
  ending.fault = fault;
  ending.fault_state = buffer::FaultState::kHandedOn;
  if (current_rules == nullptr) return;
  RunInSnapshot([] { WriteStacks(*current_rules, current_writer.load()->layout()); });
}

}  // namespace frametap::crash
