// Puts a probe's condition to a frame, and keeps the probe's counts of that.
#pragma once

#include "agent/cpython/frames.h"

#include <cstdint>

#include "agent/probe/probed_code.h"
#include "agent/probe/snapshot.h"

namespace frametap::probe {

// How a call ended. Both are borrowed, and one is null. Where Python has not made the exception's
// instance, it is its type.
struct Outcome {
  bool IsError() const;

  PyObject* result;
  PyObject* exception;
};

struct EntryVerdict {
  Verdict verdict;
  // It is unknown only because the call has yet to run.
  bool provisional;
  // A bit for each root that was a variable with a value.
  uint64_t known_roots;
  condition::Settled settled;
};

// The verdict is true for a call that the probe wants, which with no condition is each.
EntryVerdict JudgeAtEntry(Site& site, const cpython::Frame* frame);
// This and the next return whether the probe wants it.
bool JudgeAtLine(Site& site, const cpython::Frame* frame);

// After a provisional verdict. Variables that had a value on entry are judged by that, as
// `snapshot` holds it.
bool JudgeAtExit(Site& site, const cpython::Frame* frame, Snapshot& snapshot, EntryVerdict entry,
                 Outcome outcome, uint64_t duration_ns);

}  // namespace frametap::probe
