#include "agent/probe/judge.h"

#include "agent/cpython/objects.h"
#include "agent/cpython/variables.h"
#include "agent/hook/recorder.h"

namespace frametap::probe {
namespace {

using capture::LiveRoot;
using cpython::Frame;
using Kind = RootSource::Kind;
using State = LiveRoot::State;

// Reading the clock costs as much as a simple condition, so only some are timed.
constexpr uint64_t kTimedOneIn = 32;

LiveRoot Live(PyObject* value) {
  return {value != nullptr ? State::kPresent : State::kMissing, value};
}
LiveRoot Encoded(std::string_view list) {
  return {list.empty() ? State::kMissing : State::kPresent, nullptr, list};
}

// One evaluation. It starts with the site's roots as they are in the frame, and no outcome.
class Hearing final : public capture::Neighbours {
 public:
  Hearing(Site& site, const Frame* frame) : site_(site), frame_(frame) {
    for (size_t index = 0; index < site.roots.size(); ++index) {
      const RootSource& source = site.roots[index];
      site.values[index] = source.kind == Kind::kVariable
                               ? Local(cpython::VariableOf(frame, source.variable))
                               : Other(source);
    }
  }

  void SetEnd(Snapshot& snapshot, Outcome outcome) {
    secrets_ = &snapshot.secrets();
    outcome_ = outcome;
  }

  Verdict Judge(std::optional<uint64_t> duration_ns, condition::Settled* settled) {
    return site_.probe->live_condition()->Judge(site_.values, duration_ns, *this, settled);
  }

  capture::Secrets& FindSecrets() override {
    if (secrets_ == nullptr) secrets_ = &Extras().secrets;
    Roots& roots = ScratchRoots();
    roots.AddLocals(frame_);
    roots.AddNamed(site_.code->global_names, cpython::GlobalsOf(frame_), nullptr);
    roots.AddValue("@return", outcome_.result);
    roots.AddValue("@exception", outcome_.exception);
    roots.Capture(site_.probe->policy(), *secrets_);
    return *secrets_;
  }

 private:
  // What few conditions need.
  struct Extra {
    capture::Secrets secrets;
    std::vector<cpython::Ref> held;
    std::string request;
  };

  Extra& Extras() {
    if (extra_ == nullptr) extra_ = std::make_unique<Extra>();
    return *extra_;
  }

  LiveRoot Kept(cpython::Ref value) {
    return Live(Extras().held.emplace_back(std::move(value)).get());
  }

  LiveRoot Local(const cpython::Variable& variable) {
    return variable.shared_cell != nullptr ? Kept(variable.Held()) : Live(variable.value);
  }

  [[gnu::noinline]] LiveRoot Other(const RootSource& source) {
    switch (source.kind) {
      case Kind::kGlobal:
        return Kept(cpython::DictLookup(cpython::GlobalsOf(frame_), source.global));
      case Kind::kRequest:
        return Encoded(Extras().request =
                           CaptureRequest(site_.probe->policy(), Extras().secrets, frame_));
      default:
        return {State::kNotYetKnown};
    }
  }

  Site& site_;
  const Frame* frame_;
  Outcome outcome_{};
  capture::Secrets* secrets_ = nullptr;
  std::unique_ptr<Extra> extra_;
};

// Counts and charges one examination.
template <typename Judge>
auto Examine(Probe& probe, Judge judge) {
  const bool timed = ++probe.counts.examined % kTimedOneIn == 0;
  const int64_t start_ns = timed ? NowNs() : 0;
  const auto verdict = judge();
  // Multiplied, even a brief wait for the CPU would pass for a great cost.
  if (timed)
    probe.Charge(MeasuredNs(0, int64_t{kTimedOneIn} * (NowNs() - start_ns + kEventNs / 2)));
  return verdict;
}

}  // namespace

bool Outcome::IsError() const {
  return exception != nullptr &&
         hook::IsError(PyType_Check(exception) ? exception : PyExceptionInstance_Class(exception));
}

EntryVerdict JudgeAtEntry(Site& site, const Frame* frame) {
  return Examine(*site.probe, [&] {
    EntryVerdict entry{Verdict::kTrue};
    if (site.probe->condition() == nullptr) return entry;
    Hearing hearing(site, frame);
    bool incomplete = false;
    for (size_t index = 0; index < site.roots.size(); ++index) {
      State& state = site.values[index].state;
      if (site.roots[index].kind == Kind::kVariable) {
        if (state == State::kMissing) state = State::kNotYetKnown;
        if (state == State::kPresent) entry.known_roots |= uint64_t{1} << index;
      }
      incomplete |= state == State::kNotYetKnown;
    }
    entry.verdict = hearing.Judge(std::nullopt, &entry.settled);
    entry.provisional = entry.verdict == Verdict::kUnknown && incomplete;
    if (!entry.provisional && site.probe->Wants(entry.verdict)) entry.verdict = Verdict::kTrue;
    return entry;
  });
}

bool JudgeAtLine(Site& site, const Frame* frame) {
  return Examine(*site.probe, [&] {
    return site.probe->condition() == nullptr ||
           site.probe->Wants(Hearing(site, frame).Judge(std::nullopt, nullptr));
  });
}

bool JudgeAtExit(Site& site, const Frame* frame, Snapshot& snapshot, EntryVerdict entry,
                 Outcome outcome, uint64_t duration_ns) {
  Hearing hearing(site, frame);
  hearing.SetEnd(snapshot, outcome);
  for (size_t index = 0; index < site.roots.size(); ++index) {
    LiveRoot& root = site.values[index];
    if ((entry.known_roots >> index & 1) != 0) root = Encoded(snapshot.locals());
    if (site.roots[index].kind == Kind::kReturn) root = Live(outcome.result);
    if (site.roots[index].kind == Kind::kException) root = Live(outcome.exception);
  }
  return site.probe->Wants(hearing.Judge(duration_ns, &entry.settled));
}

}  // namespace frametap::probe
