#pragma once

#include "agent/capture/capture.h"
#include "agent/cpython/frames.h"

#include <span>
#include <string>
#include <string_view>

#include "agent/buffer/messages.h"
#include "agent/probe/variables.h"

namespace frametap::probe {

// One snapshot in the making. What is secret in one of its parts stays hidden in all later ones.
class Snapshot {
 public:
  // Fills in `start`'s time and thread. `policy` must outlive it.
  Snapshot(const capture::Policy& policy, std::string_view limits, buffer::SnapshotStart start);

  void Add(buffer::MessageType section, std::string_view first, std::string_view second = {}) {
    AppendMessage(unsent_, section, first, second);
  }

  // Adds the frame's locals, globals and builtins. `roots` may hold more lists to capture with
  // them: those are returned, and last as Roots::Capture says.
  std::span<const std::string_view> AddFrame(const cpython::Frame* frame,
                                             std::span<PyObject* const> global_names, Roots& roots);

  // `locals` belong to the first callers, and may be empty.
  void AddCallers(cpython::Frame* caller, std::span<const std::string_view> locals = {});

  void AddRequest(const cpython::Frame* frame);

  std::span<const std::string_view> Capture(Roots& roots) {
    return roots.Capture(*policy_, secrets_);
  }

  capture::Secrets& secrets() { return secrets_; }
  // Encoded, as added.
  const std::string& locals() const { return locals_; }

  // Sends what has been added since last time. A loss is counted, and loses the whole snapshot.
  void Send(buffer::Fate fate);

 private:
  const capture::Policy* policy_;
  capture::Secrets secrets_;
  std::string unsent_;
  std::string locals_;
  uint64_t key_ = 0;
  bool lost_ = false;
};

// The request being served, encoded, with nothing kept. It lasts as ScratchBytes says.
std::string_view CaptureRequest(const capture::Policy& policy, capture::Secrets& secrets,
                                const cpython::Frame* frame);

}  // namespace frametap::probe
