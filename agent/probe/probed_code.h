// Which probes are on which code. That is worked out when the code next runs, and kept on it.
#pragma once

#include "agent/cpython/code_slot.h"
#include "agent/cpython/frames.h"
#include "agent/cpython/monitoring.h"

#include <memory>
#include <vector>

#include "agent/probe/probe.h"

namespace frametap::probe {

using Probes = std::vector<std::shared_ptr<Probe>>;

// Where a root of a probe's condition is, in one piece of code.
struct RootSource {
  enum class Kind : uint8_t {

    kVariable,
    kGlobal,
    kReturn,
    kException,
    kDuration,
    kRequest
  };

  Kind kind;
  int variable = 0;
  PyObject* global = nullptr;  // Its name, borrowed from the probe.
};

struct ProbedCode;

// One probe on one piece of code.
struct Site {
  std::shared_ptr<Probe> probe;
  const ProbedCode* code;
  std::vector<RootSource> roots;
  std::vector<capture::LiveRoot> values;  // Room for the roots during an evaluation.
};

struct ProbedCode : std::enable_shared_from_this<ProbedCode> {
  // Whether a hook is still of use to a probe on calls, or to one on a line.
  bool WantsCalls() const;
  bool WantsLines() const;
  // No hook will be again, unless a probe is added.
  bool IsDone() const { return calls_in_flight == 0 && call_sites.empty() && line_sites.empty(); }

  std::vector<Site> call_sites;
  std::vector<Site> line_sites;
  std::vector<PyObject*> global_names;  // Borrowed from the code.
  uint32_t calls_in_flight = 0;
  cpython::Events local_events = 0;
  uintptr_t generation = 0;
  std::shared_ptr<ProbedCode> self;  // The code's share. Calls in flight may outlive the code.
};

// False if code objects have no room for what this keeps.
bool PrepareProbedCode();

// From now on these are the probes to match.
void SetProbesToMatch(Probes probes);

namespace internal {
// Odd, so that on code it marks "no probes" and cannot be taken for a ProbedCode's address.
inline constinit uintptr_t generation = 1;
inline constinit cpython::CodeSlot slot;
ProbedCode* Match(const cpython::Frame* frame);
}  // namespace internal

// Needs no lock. True is certain.
inline bool IsUnprobed(const PyCodeObject* code) {
  return internal::slot.Get(code) == internal::generation;
}

// Null if no probe has ever been on the frame's code.
inline ProbedCode* ProbesOn(const cpython::Frame* frame) {
  const uintptr_t word = internal::slot.Get(cpython::CodeOf(frame));
  if (word == internal::generation) return nullptr;
  auto* probed = reinterpret_cast<ProbedCode*>(word);
  const bool current = word != 0 && word % 2 == 0 && probed->generation == internal::generation;
  return current ? probed : internal::Match(frame);
}

}  // namespace frametap::probe
