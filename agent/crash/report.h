// Where the signal handler and the taps write. Any thread may come to them at any moment, with or
// without the GIL.
#pragma once

#include "agent/crash/stacks.h"

#include "agent/buffer/writer.h"

namespace frametap::crash {

// One thread's exclusive use of the report. Async-signal-safe. It waits for another thread's use to
// end, but not for ever, since that thread may be the one that a signal has interrupted.
class Report {
 public:
  Report();
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;
  ~Report();

  // Null if there is nowhere to write, or the wait was in vain.
  buffer::Writer* writer() const;

  // Either may be null. They must stay alive until they are replaced.
  static void Direct(buffer::Writer* writer, const CaptureRules* rules);
  // In a forked child: directs it nowhere, whoever was using it.
  static void ResetAfterFork();

  // Notes the fault, as handed on, and captures the stacks. Needs a writer.
  void Capture(const buffer::Fault& fault) const;

 private:
  bool held_ = false;
};

}  // namespace frametap::crash
