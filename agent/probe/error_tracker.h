#pragma once

#include "agent/capture/policy.h"
#include "agent/cpython/frames.h"

#include <memory>
#include <unordered_map>

#include "agent/buffer/messages.h"
#include "agent/probe/application_code.h"
#include "agent/probe/throttle.h"

namespace frametap::probe {

// Reports each exception that leaves the application's own code, and each frame that it then
// leaves; the uplink counts it once, where it stops. Some get a snapshot.
//
// It keeps no reference. An exception is known again by its traceback, whose newest entry at one
// frame is the next entry at the frame after.
class ErrorTracker {
 public:
  ErrorTracker(const Options& options, std::unique_ptr<const capture::Policy> policy);

  // The exception is leaving `frame`. It may be null, where Python has not made the instance yet.
  void OnUnwind(cpython::Frame* frame, cpython::Frame* caller, PyObject* type, PyObject* exception,
                const PyTracebackObject* traceback);

  // Tells the uplink whether exceptions can be seen. `hooked` is whether they reach OnUnwind.
  void ReportSight(bool hooked, bool paused, int64_t now_ns);

  Throttle& throttle() { return throttle_; }

 private:
  // A traceback entry's address may be used again, so the rest must match too.
  struct Seen {
    const PyFrameObject* frame;
    const PyObject* type;
    int offset;
    uint32_t serial;
  };
  struct TypeName {
    const char* name;
    buffer::FunctionIndex index;
  };

  void Charge(int64_t cost_ns);
  void SendSight(buffer::Blindness blindness) const;
  // Zero if it has not been seen.
  uint32_t SerialOf(const PyObject* type, const PyTracebackObject* traceback);
  buffer::FunctionIndex IndexOfType(PyObject* type);
  void MaybeSnapshot(cpython::Frame* frame, cpython::Frame* caller, PyObject* exception,
                     const buffer::ErrorStep& step);

  std::unique_ptr<const capture::Policy> policy_;
  std::string limits_;
  ApplicationCode application_;
  Throttle throttle_;
  std::unordered_map<const PyTracebackObject*, Seen> seen_;
  uint32_t last_serial_ = 0;
  std::unordered_map<const PyObject*, TypeName> type_names_;
  RateLimit snapshot_rate_;
  std::unordered_map<uint64_t, RateLimit> snapshot_rates_by_group_;
  bool has_application_code_ = false;
  int64_t next_search_ns_ = 0;
  int searches_ = 0;
};

}  // namespace frametap::probe
