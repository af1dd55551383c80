#include "agent/probe/probes.h"

#include <algorithm>

#include "agent/cpython/monitoring.h"
#include "agent/hook/call_hooks.h"
#include "agent/hook/output.h"
#include "agent/probe/cython_calls.h"
#include "agent/probe/hooks.h"
#include "agent/probe/lock.h"
#include "agent/probe/scope.h"
#include "proto/model/function_id.h"

namespace frametap::probe {
namespace {

constexpr std::string_view kNoHook = "other tools have taken the ids that sys.monitoring has free";

}  // namespace

HookPlan& CurrentPlan() {
  static auto* const plan = new HookPlan;
  return *plan;
}

std::string ProbeSet::Start(const Options& options) {
  const std::scoped_lock lock(mutex);
  options_ = options;
  if (!PrepareProbedCode()) return "other tools have taken every slot on code objects";
  if (options.watch.size() > kMaxProbes) {
    return "watch takes up to " + std::to_string(kMaxProbes) + " targets: use a glob for more";
  }
  std::string error;
  std::optional<ProbeScope> scope = ProbeScope::Compile(options, &error);
  if (!scope) return error;
  CurrentScope() = *std::move(scope);
  auto policy = capture::Policy::Compile(options, &error);
  if (policy == nullptr) return error;
  CurrentPlan().errors = nullptr;
  errors_.reset();
  if (options.errors != CallMode::kOff) errors_.emplace(options, std::move(policy));

  for (const std::string& target : options.watch) {
    const ProbeSpec spec{.terms = {.id = FunctionId(target, "", 0, 0)}, .target = target};
    probes_.emplace_back(std::make_shared<Probe>(spec, options))->own = true;
  }
  rematch_ = true;
  return {};
}

void ProbeSet::Stop() {
  const std::scoped_lock lock(mutex);
  const int64_t now_ns = NowNs();
  Report(now_ns);
  for (const std::shared_ptr<Probe>& probe : probes_) probe->Refuse({});
  // The uplink has their entries, and will report them as unfinished.
  ForgetCalls();
  probes_.clear();
  SetProbesToMatch({});
  paused_ = false;
  CurrentPlan().errors = nullptr;
  errors_.reset();
  InstallHooks(false, now_ns);
  ReleaseMonitoring();
}

void ProbeSet::ResetAfterFork() {
  std::construct_at(&mutex);
  const std::scoped_lock lock(mutex);
  std::erase_if(probes_, [](const std::shared_ptr<Probe>& probe) { return probe->own; });
  for (const std::shared_ptr<Probe>& probe : probes_) {
    probe->counts = {.probe_id = probe->id(), .functions = probe->counts.functions};
  }
}

void ProbeSet::ForgetCallsInFlight() {
  const std::scoped_lock lock(mutex);
  ForgetCalls();
}

void ProbeSet::Obey(const Order& order) {
  const std::scoped_lock lock(mutex);
  paused_ = order.paused;
  answer_due_ = true;
  rematch_ |= std::erase_if(probes_, [&order](const std::shared_ptr<Probe>& probe) {
                const bool removed =
                    !probe->own && std::ranges::none_of(order.probes, [&](const ProbeSpec& spec) {
                      return spec.terms.id == probe->id();
                    });
                if (removed) probe->Refuse({});
                return removed;
              }) > 0;
  for (const ProbeSpec& spec : order.probes) {
    auto known = std::ranges::find(probes_, spec.terms.id, &Probe::id);
    if (known == probes_.end()) {
      known = probes_.insert(known, std::make_shared<Probe>(spec, options_));
      rematch_ = true;
    }
    if (!(*known)->own) (*known)->SetLimits(spec.terms, order.monotonic_ns);
  }
}

void ProbeSet::Step() {
  const std::scoped_lock lock(mutex);
  TakeStepRequest();
  const int64_t now_ns = NowNs();
  ShareBudget(now_ns);
  bool renewed = false;
  int64_t due_ns = INT64_MAX;
  std::vector<cpython::Ref> code_with_lines;
  for (const std::shared_ptr<Probe>& probe : probes_) {
    std::vector<cpython::Ref> found = probe->Resolve(now_ns, rematch_);
    if (!found.empty() && probe->line() != 0)
      std::ranges::move(found, std::back_inserter(code_with_lines));
    renewed |= probe->Step(now_ns, paused_);
    due_ns = std::min(due_ns, probe->due_ns());
  }
  if (std::exchange(rematch_, false)) {
    SetProbesToMatch(probes_);
    renewed = renewed || !probes_.empty() || CurrentPlan().needs.calls;
  }
  if (errors_) {
    errors_->throttle().Wake(now_ns);
    if (errors_->throttle().resting()) due_ns = std::min(due_ns, errors_->throttle().wake_ns());
  }
  due_ns_ = due_ns;

  const bool hooked = InstallHooks(renewed, now_ns);
  for (const std::shared_ptr<Probe>& probe : probes_) {
    if (!hooked && probe->looking()) probe->Refuse(std::string(kNoHook));
  }
  for (const cpython::Ref& code : code_with_lines)
    MonitorLinesOf(reinterpret_cast<PyCodeObject*>(code.get()));
  if (errors_) {
    errors_->ReportSight(hooked && (cpython::kHasMonitoring || options_.errors == CallMode::kAll ||
                                    hook::call_hook != hook::CallHook::kNone),
                         paused_, now_ns);
  }
  Report(now_ns);
}

// Those that have spent much lately share the budget equally. The rest hardly use theirs.
void ProbeSet::ShareBudget(int64_t now_ns) {
  const auto elapsed_ns = static_cast<double>(now_ns - shared_ns_);
  if (elapsed_ns < 0.9 * buffer::kNsPerSecond) return;
  shared_ns_ = now_ns;
  const double little_ns = options_.probe_budget * elapsed_ns / (8 * kMaxProbes);
  const auto busy =
      std::ranges::count_if(probes_, [little_ns](const std::shared_ptr<Probe>& probe) {
        return static_cast<double>(probe->throttle.TakeSpent()) > little_ns ||
               probe->throttle.resting();
      });
  for (const std::shared_ptr<Probe>& probe : probes_) {
    probe->throttle.set_share(options_.probe_budget /
                              static_cast<double>(std::max<ptrdiff_t>(busy, 1)));
  }
}

bool ProbeSet::InstallHooks(bool renewed, int64_t now_ns) {
  HookPlan& plan = CurrentPlan();
  plan.needs = TendCalls(paused_ ? Probes() : probes_, now_ns);
  plan.tracers.clear();
  plan.cython.clear();
  ForgetCythonCalls();
  for (const std::shared_ptr<Probe>& probe : probes_) {
    if (probe->traces() && (probe->looking() || plan.needs.all_calls))
      plan.tracers.push_back(probe);
    if (!probe->looking()) continue;
    if (probe->cython() != nullptr) plan.cython.push_back(probe);
    plan.needs.calls = true;
    plan.needs.all_calls |= probe->traces();
    plan.needs.c_calls |= probe->spec().terms.c_calls != 0;
  }
  plan.errors = errors_ && !paused_ && !errors_->throttle().resting() ? &*errors_ : nullptr;
  plan.errors_always = options_.errors == CallMode::kAll;
  return cpython::kHasMonitoring ? ApplyPlanWithMonitoring(renewed) : ApplyPlanWithEvaluator();
}

void ProbeSet::Report(int64_t now_ns) {
  std::string statuses;
  std::vector<buffer::ProbeState> states;
  for (const std::shared_ptr<Probe>& probe : probes_) {
    probe->AppendStatus(now_ns, paused_, statuses);
    states.push_back(probe->state(paused_));
  }
  const bool urgent = std::exchange(answer_due_, false) || states != reported_states_;
  reported_states_ = std::move(states);
  if (hook::output == nullptr || (probes_.empty() && !urgent)) return;
  const buffer::ProbeReport report{paused_ ? 1U : 0U, urgent ? 1U : 0U};
  hook::output->SendMessage(buffer::MessageType::kProbeReport, {buffer::BytesOf(report), statuses});
  if (urgent) hook::output->header().reader_bell.Ring();
}

int64_t ProbeSet::TakeErrorCost() {
  const std::scoped_lock lock(mutex);
  return errors_ && options_.errors != CallMode::kAll ? errors_->throttle().TakeSpent() : 0;
}

}  // namespace frametap::probe
