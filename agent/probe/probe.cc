#include "agent/probe/probe.h"

#include <algorithm>
#include <atomic>

#include "agent/cpython/objects.h"
#include "agent/hook/output.h"
#include "agent/probe/scope.h"
#include "agent/probe/variables.h"
#include "proto/model/suggest.h"
#include "proto/model/utf8.h"

namespace frametap::probe {
namespace {

using buffer::ProbeState;

constexpr int64_t kLongestResolvePauseNs = 30 * buffer::kNsPerSecond;

std::atomic<bool> step_requested = false;

}  // namespace

void RequestStep() {
  if (!step_requested.exchange(true) && hook::output != nullptr) {
    hook::output->header().writer_bell.Ring();
  }
}
bool TakeStepRequest() { return step_requested.exchange(false); }
bool IsStepRequested() { return step_requested; }

Probe::Probe(ProbeSpec spec, const Options& options)
    : throttle(options.probe_budget, NowNs()),
      spec_(std::move(spec)),
      rate_(spec_.terms.rate != 0 ? spec_.terms.rate : options.watch_rate) {
  counts.probe_id = id();
  if (std::string error = Compile(options); !error.empty()) {
    target_.reset();
    Refuse(std::move(error));
  }
}

std::string Probe::Compile(const Options& options) {
  std::string error;
  target_ = Target::Parse(spec_.target, &error);
  if (!target_) return error;
  if (std::string refusal = CurrentScope().Refusal(*target_); !refusal.empty()) return refusal;
  if (line() != 0 && (traces() || spec_.terms.lines != 0)) {
    return "a line has no calls to trace or step through: name its function";
  }
  Options own_options = options;
  own_options.capture.insert(own_options.capture.end(), spec_.capture.begin(), spec_.capture.end());
  if (!spec_.when.empty()) {
    condition_ = Condition::Parse(spec_.when, &error);
    if (!condition_) return error;
    for (const std::string& root : condition_->roots()) {
      if (!root_names_.emplace_back(PyUnicode_InternFromString(root.c_str()))) {
        PyErr_Clear();
        return "the condition has a name that Python cannot hold";
      }
    }
    // So that a hit shows why it was one, and entry values can be judged at the exit.
    for (std::string& path : condition_->paths()) own_options.capture.push_back(std::move(path));
  }
  policy_ = capture::Policy::Compile(own_options, &error);
  if (policy_ == nullptr) return error;
  limits_ = MangleLimits(options);
  if (condition_) live_condition_ = capture::LiveCondition::Compile(*condition_, *policy_, &error);
  return error;
}

bool Probe::MatchesName(const std::string& name) const {
  if (!target_) return false;
  // Comprehensions are details of their function, and match only when asked for.
  if ((name.ends_with("comp>") || name.ends_with("<genexpr>")) &&
      !target_->pattern().ends_with('>')) {
    return false;
  }
  return name == real_name_ || target_->MatchesName(name);
}

bool Probe::MatchesFile(const std::string& file) {
  if (!target_ || !target_->MatchesFile(file)) return false;
  if (file_.empty()) file_ = file;
  if (file_ != file) {
    Refuse(target_->pattern() + " is ambiguous: give more of one of these paths: " + file_ + ", " +
           file);
  }
  return file_ == file;
}

bool Probe::IsAllowedIn(const std::string& name) {
  const std::string refusal = CurrentScope().Refusal(name);
  if (refusal.empty()) return true;
  if (!target_->is_glob()) {
    Refuse(refusal);
  } else if (partial_refusal_.empty()) {
    partial_refusal_ = std::string(kPartlyRefused) + refusal;
  }
  return false;
}

void Probe::StopLooking() {
  looking_ = false;
  RequestStep();
}

bool Probe::TakeHit(int64_t now_ns) {
  if (!alive()) return false;
  if (!rate_.Take(now_ns)) {
    ++counts.rate_limited;
    hook::CountLoss(buffer::Loss::kRateLimit);
    return false;
  }
  if (++counts.hits == spec_.terms.max_hits) {
    end_state_ = ProbeState::kSpent;
    StopLooking();
  }
  return true;
}

void Probe::Refuse(std::string why) {
  end_state_ = ProbeState::kRefused;
  detail_ = std::move(why);
  StopLooking();
}

void Probe::SetLimits(const buffer::ProbeTerms& terms, int64_t from_ns) {
  spec_.terms.max_hits = terms.max_hits;
  expiry_ns_ = from_ns + static_cast<int64_t>(
                             std::min(terms.ttl_ns, kMaxProbeSeconds * buffer::kNsPerSecond));
  // A foreground probe's lease can run out while its collector restarts.
  if (end_state_ == ProbeState::kExpired) end_state_ = ProbeState::kArmed;
  if (alive() && terms.max_hits != 0 && counts.hits >= terms.max_hits)
    end_state_ = ProbeState::kSpent;
}

bool Probe::Step(int64_t now_ns, bool paused) {
  if (alive() && now_ns >= expiry_ns_) end_state_ = ProbeState::kExpired;
  throttle.Wake(now_ns);
  const bool was_looking = std::exchange(looking_, alive() && !paused && !throttle.resting());
  return looking_ && !was_looking;
}

int64_t Probe::due_ns() const {
  if (!alive()) return INT64_MAX;
  return throttle.resting() ? std::min(throttle.wake_ns(), expiry_ns_) : expiry_ns_;
}

std::string Probe::CheckRoots(const Resolution& resolution) const {
  if (!condition_ || resolution.code.empty()) return {};
  Strings known = {"@request"};
  if (line() == 0) known.insert(known.end(), {"@return", "@exception", "@duration"});
  for (const cpython::Ref& each : resolution.code) {
    std::ranges::move(NamesIn(reinterpret_cast<PyCodeObject*>(each.get())),
                      std::back_inserter(known));
  }
  for (size_t index = 0; index < root_names_.size(); ++index) {
    const std::string& root = condition_->roots()[index];
    if (std::ranges::count(known, root) > 0 ||
        cpython::DictLookup(resolution.globals.get(), root_names_[index].get()))
      continue;
    const std::string hint = DidYouMean(root, known);
    return "the condition names " + root + ", which " + spec_.target + " does not have" +
           (hint.empty() ? "" : ": " + hint);
  }
  return {};
}

std::string Probe::CheckCython() const {
  if (traces()) return "Cython code can be watched, but not traced";
  const auto is_variable = [](const std::string& root) { return !root.starts_with('@'); };
  if (condition_ && std::ranges::any_of(condition_->roots(), is_variable)) {
    return "Cython code shows no variables: use @return, @exception, @duration or @request";
  }
  return {};
}

std::vector<cpython::Ref> Probe::Resolve(int64_t now_ns, bool& renamed) {
  if (!alive() || found_state_ == ProbeState::kArmed || now_ns < next_resolve_ns_) return {};
  resolve_pause_ns_ = std::min(2 * resolve_pause_ns_, kLongestResolvePauseNs);
  next_resolve_ns_ = now_ns + resolve_pause_ns_;
  if (target_->is_glob() && counts.functions > 0) {
    found_state_ = ProbeState::kArmed;
    detail_.clear();
    return {};
  }

  Resolution resolution = probe::Resolve(*target_);
  detail_ = resolution.detail;
  switch (resolution.finding) {
    case Resolution::Finding::kFound:
      found_state_ = ProbeState::kArmed;
      real_name_ = resolution.real_name;
      cython_ = std::move(resolution.cython);
      renamed |= !real_name_.empty() || cython_;
      if (std::string error = cython_ ? CheckCython() : CheckRoots(resolution); !error.empty())
        Refuse(std::move(error));
      for (const std::string& name : resolution.names) IsAllowedIn(name);
      break;
    case Resolution::Finding::kAmbiguous:
      Refuse(resolution.detail);
      break;
    case Resolution::Finding::kNoSuchCode:
      found_state_ = ProbeState::kRefused;  // It stays armed, as the code may yet be defined.
      break;
    case Resolution::Finding::kNotLoaded:
      found_state_ = ProbeState::kNotLoaded;
      break;
  }
  return std::move(resolution.code);
}

ProbeState Probe::state(bool paused) const {
  if (!alive()) return end_state_;
  if (paused) return ProbeState::kPaused;
  return counts.functions > 0 ? ProbeState::kArmed : found_state_;
}

void Probe::AppendStatus(int64_t now_ns, bool paused, std::string& out) const {
  buffer::ProbeStatus status = counts;
  status.state = state(paused);
  status.examined_share = throttle.ShareAwake(now_ns);
  std::string texts;
  if (own) AppendMessage(texts, buffer::MessageType::kTarget, spec_.target);
  if (status.state == ProbeState::kRefused || status.state == found_state_ ||
      !partial_refusal_.empty()) {
    const bool is_partial = !partial_refusal_.empty() && status.state != ProbeState::kRefused;
    std::string_view detail = is_partial ? partial_refusal_ : detail_;
    detail = detail.substr(0, kMaxProbeDetailBytes);
    while (!IsUtf8(detail)) detail.remove_suffix(1);
    AppendMessage(texts, buffer::MessageType::kDetail, detail);
  }
  AppendMessage(out, buffer::MessageType::kProbeStatus, buffer::BytesOf(status), texts);
}

}  // namespace frametap::probe
