#pragma once

#include "agent/cpython/frames.h"

#include <string>

#include "agent/probe/snapshot.h"

namespace frametap::probe {

// Adds to a snapshot each line that its call runs, with the locals that the line changed.
class LineLog {
 public:
  explicit LineLog(const Snapshot& snapshot) : locals_(snapshot.locals()) {}

  // `line` is about to run, or with zero, the call is about to end.
  void Reach(Snapshot& snapshot, const cpython::Frame* frame, uint32_t line, uint64_t offset_ns);

  // Only counts lines from now on.
  void Stop() { steps_ = kMaxLineSteps; }

  // Lines past kMaxLineSteps, or past the limit on their size.
  uint64_t omitted() const { return omitted_; }

 private:
  std::string locals_;       // As the running line found them.
  buffer::LineStep step_{};  // The running line.
  size_t steps_ = 0;
  size_t bytes_ = 0;
  uint64_t omitted_ = 0;
};

}  // namespace frametap::probe
