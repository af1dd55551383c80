#pragma once

#include "agent/capture/live_condition.h"
#include "agent/capture/policy.h"

#include <memory>
#include <optional>
#include <random>
#include <string>

#include "agent/probe/cython_target.h"
#include "agent/probe/order.h"
#include "agent/probe/resolver.h"
#include "agent/probe/throttle.h"
#include "proto/model/condition.h"
#include "proto/model/target.h"

namespace frametap::probe {

// Has the control thread look at the probes soon. Needs no lock.
void RequestStep();
bool TakeStepRequest();
bool IsStepRequested();

// One probe in this process: what it captures, its limits, and what it has seen.
class Probe {
 public:
  // A spec that cannot be compiled gives a refused probe. `options` are the service's own, so no
  // spec can loosen redaction.
  Probe(ProbeSpec spec, const Options& options);

  const ProbeSpec& spec() const { return spec_; }
  uint64_t id() const { return spec_.terms.id; }
  bool traces() const { return spec_.terms.traces != 0; }
  // These four only if it was never refused at birth, as MatchesName and MatchesFile imply.
  const Target& target() const { return *target_; }
  uint32_t line() const { return target_->line(); }
  const capture::Policy& policy() const { return *policy_; }
  const std::string& limits() const { return limits_; }
  // Both are null if there is no condition.
  const Condition* condition() const { return condition_ ? &*condition_ : nullptr; }
  const capture::LiveCondition* live_condition() const { return live_condition_.get(); }

  // The condition's roots, interned.
  const std::vector<cpython::Ref>& root_names() const { return root_names_; }

  // Null unless the target has been found in a Cython module.
  const CythonTarget* cython() const { return cython_ ? &*cython_ : nullptr; }

  bool MatchesName(const std::string& name) const;
  // Refuses the probe when a second file matches.
  bool MatchesFile(const std::string& file);
  // Whether the service lets it capture a function that it matches. If not, its status says so.
  bool IsAllowedIn(const std::string& name);

  // Whether it examines calls just now.
  bool looking() const { return looking_; }
  // Whether it may again.
  bool alive() const { return end_state_ == buffer::ProbeState::kArmed; }

  void Charge(int64_t cost_ns) {
    if (throttle.Charge(cost_ns)) [[unlikely]] {
      StopLooking();
    }
  }

  // For work that began then and has just ended. Returns the time.
  int64_t ChargeSince(int64_t start_ns) {
    const int64_t now_ns = NowNs();
    Charge(MeasuredNs(start_ns, now_ns) + kEventNs);
    return now_ns;
  }

  // Counts a verdict. Returns whether the call is wanted: for that, or as a sample of the others.
  bool Wants(Verdict verdict) {
    if (verdict == Verdict::kTrue) return true;
    ++(verdict == Verdict::kFalse ? counts.condition_false : counts.condition_unknown);
    return spec_.terms.others_one_in != 0 && random_() % spec_.terms.others_one_in == 0;
  }

  // Counts a hit, unless a limit forbids it.
  bool TakeHit(int64_t now_ns);

  void Refuse(std::string why);
  void SetLimits(const buffer::ProbeTerms& terms, int64_t from_ns);

  // Expires it or ends its rest, if that is due. Returns whether it starts looking.
  bool Step(int64_t now_ns, bool paused);
  int64_t due_ns() const;

  // Asks the loaded modules about the target, ever less often until it is found. Returns the code
  // that it found, and sets `renamed` if the target now matches other names.
  std::vector<cpython::Ref> Resolve(int64_t now_ns, bool& renamed);

  // A kProbeStatus message.
  void AppendStatus(int64_t now_ns, bool paused, std::string& out) const;
  buffer::ProbeState state(bool paused) const;

  buffer::ProbeStatus counts{};
  Throttle throttle;
  // From the service's `watch` option.
  bool own = false;

 private:
  std::string Compile(const Options& options);
  std::string CheckRoots(const Resolution& resolution) const;
  std::string CheckCython() const;
  void StopLooking();

  ProbeSpec spec_;
  std::optional<Target> target_;
  std::optional<CythonTarget> cython_;
  std::string real_name_;
  std::string file_;
  std::unique_ptr<const capture::Policy> policy_;
  std::string limits_;
  std::optional<Condition> condition_;
  std::unique_ptr<const capture::LiveCondition> live_condition_;
  std::vector<cpython::Ref> root_names_;
  RateLimit rate_;
  std::minstd_rand random_{static_cast<uint32_t>(NowNs())};
  bool looking_ = false;
  // kArmed until it is over for good.
  buffer::ProbeState end_state_ = buffer::ProbeState::kArmed;
  // What the loaded modules last said.
  buffer::ProbeState found_state_ = buffer::ProbeState::kNotLoaded;
  std::string detail_;
  std::string partial_refusal_;
  int64_t expiry_ns_ = INT64_MAX;
  int64_t next_resolve_ns_ = 0;
  int64_t resolve_pause_ns_ = buffer::kNsPerSecond / 2;
};

}  // namespace frametap::probe
