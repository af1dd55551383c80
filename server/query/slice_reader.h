// Reads raw events as slices: the stretches for which a frame was running.
#pragma once

#include <cstdint>
#include <string>

#include "frametap/v1/export.pb.h"
#include "server/store/store.h"

namespace frametap {

constexpr bool Raises(v1::EventKind kind) {
  return kind == v1::EVENT_KIND_UNWIND || kind == v1::EVENT_KIND_C_EXCEPTION;
}

// A process's threads follow it, and a thread's slices follow the thread. They nest, their times
// never go back, and all are closed before the next thread starts.
class SliceVisitor {
 public:
  virtual ~SliceVisitor() = default;

  virtual absl::Status StartProcess(const v1::Process& process) = 0;
  virtual void StartThread(uint64_t thread_id) = 0;
  // `function` lives until ReadSlices returns.
  virtual void Open(const v1::Function& function, v1::EventKind how, int64_t unix_ns) = 0;
  virtual void Close(v1::EventKind how, int64_t unix_ns) = 0;
  // A line or an exception.
  virtual void Mark(const std::string& /*what*/, int64_t /*unix_ns*/) {}
  // Comes after each event, and once at the end.
  virtual absl::Status Flush(bool at_end) = 0;
};

// `recording_id` is as in ExportRequest. NOT_FOUND if there are no events.
absl::StatusOr<v1::ExportSummary> ReadSlices(Store& store, const v1::Selection& selection,
                                             uint64_t recording_id, Interrupt interrupt,
                                             SliceVisitor& visitor);

}  // namespace frametap
