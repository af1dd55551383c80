// Judges a condition on live objects, without capturing them.
//
// What is secret by its name, type or shape is seen as it is read, and is unknown. A copy of a
// secret under a harmless name can be told only by capturing the whole call, which costs far more
// than a condition may. So that is done for every verdict but false, and for a sample of the false
// ones. A test that rests on a copy is unknown in a sampled call, and then every call is sampled
// for a while. In any other call it counts against the condition, whatever the secret is: were it
// unknown there, it would differ from a false that was never checked. The same goes for a test
// that the check has no work left for.
#pragma once

#include "agent/cpython/python.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/capture/live_condition_gate.h"
#include "agent/capture/live_condition_source.h"
#include "agent/capture/policy.h"
#include "agent/capture/secrets.h"
#include "proto/model/condition.h"
#include "proto/model/condition_evaluator.h"

namespace frametap::capture {

// The rest of the call that is being judged.
class Neighbours {
 public:
  // Captures the call's values as its snapshot would, and returns the secrets that were met, with
  // those of its entry. Called at most once in a Judge(), with no lock held.
  virtual Secrets& FindSecrets() = 0;

 protected:
  ~Neighbours() = default;
};

// Safe between threads.
class LiveCondition {
 public:
  // Null if the condition reads a path that is secret by its name, and then `error` says why.
  // `policy` must outlive the result. Needs an initialised interpreter, but not the GIL.
  static std::unique_ptr<const LiveCondition> Compile(const Condition& condition,
                                                      const Policy& policy, std::string* error);

  // Needs the GIL. Runs no application code, allocates nothing and leaves a pending exception
  // alone. `roots` is parallel to Condition::roots(); the one for `@duration` is not read.
  //
  // To judge a call on entry and again at its end, keep one `settled` for both. What the entry
  // decided is then not read again, so it doesn't matter if the captured values were cut.
  Verdict Judge(std::span<const LiveRoot> roots, std::optional<uint64_t> duration_ns,
                Neighbours& neighbours, condition::Settled* settled = nullptr) const {
    const bool sampled = TakeSample();
    if (!sampled && gate_ && gate_->IsFalse(roots, settled)) return Verdict::kFalse;
    return JudgeInFull(roots, duration_ns, neighbours, settled, sampled);
  }

 private:
  static constexpr int32_t kFirstSampled = 16;
  static constexpr int32_t kSampledAfterDoubt = 1024;
  // A prime, so as not to fall in step with a pattern of calls.
  static constexpr int32_t kSampleInterval = 1021;

  LiveCondition(Condition condition, const Policy& policy);

  bool TakeSample() const {
    const int32_t ahead = sampled_ahead_.load(std::memory_order_relaxed);
    sampled_ahead_.store(ahead > 2 - kSampleInterval ? ahead - 1 : 1, std::memory_order_relaxed);
    return ahead > 0;
  }
  Verdict JudgeInFull(std::span<const LiveRoot> roots, std::optional<uint64_t> duration_ns,
                      Neighbours& neighbours, condition::Settled* settled, bool sampled) const;

  const Condition condition_;
  const Policy& policy_;
  std::vector<std::vector<LiveStep>> paths_;
  std::optional<LiveGate> gate_;
  // Calls are sampled while this is above zero. Threads may lose each other's updates.
  mutable std::atomic<int32_t> sampled_ahead_{kFirstSampled};
};

}  // namespace frametap::capture
