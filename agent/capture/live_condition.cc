#include "agent/capture/live_condition.h"

#include <algorithm>
#include <utility>

namespace frametap::capture {
namespace {

using condition::Node;
using condition::Operand;

// Snapshots show whether a secret is there, its type, and whether it is None or a bool.
std::string Refusal(const Operand& operand, std::span<const LiveStep> steps, const Policy& policy) {
  PathPattern prefix;
  for (const LiveStep& step : steps) {
    prefix.steps.push_back(*step.pattern);
    const bool only_its_type = &step == &steps.back() && operand.need == condition::Need::kType;
    if (step.name == NameClass::kSecret && !only_its_type) {
      return prefix.ToString() +
             " is redacted because of its name, so a condition can test it only with `is None`, "
             "`is True`, `is False`, type() or missing(). If it holds no secret, add the name to "
             "the service's reveal_names";
    }
    if (step.is_named() && policy.FactsOf(step.view.text).holds_secret) {
      return "a key in the condition looks like a secret, and such keys are redacted; use [*]";
    }
  }
  return {};
}

std::string Refusal(const Node& node, std::span<const std::vector<LiveStep>> paths,
                    const Policy& policy) {
  std::string refusal;
  for (const Operand& operand : node.operands) {
    if (refusal.empty() && operand.has_path())
      refusal = Refusal(operand, paths[operand.path], policy);
  }
  for (const Node& child : node.children) {
    if (refusal.empty()) refusal = Refusal(child, paths, policy);
  }
  return refusal;
}

}  // namespace

LiveCondition::LiveCondition(Condition condition, const Policy& policy)
    : condition_(std::move(condition)), policy_(policy) {
  for (const condition::Path& path : condition_.program().paths) {
    std::vector<LiveStep>& steps = paths_.emplace_back();
    for (const PatternStep& step : path.pattern.steps) {
      steps.push_back(step.step ? LiveStep::For(step.step->view(), policy) : LiveStep{.any = true});
      steps.back().pattern = &step;
    }
  }
  gate_ = LiveGate::Find(condition_.program(), paths_, policy_);
}

std::unique_ptr<const LiveCondition> LiveCondition::Compile(const Condition& condition,
                                                            const Policy& policy,
                                                            std::string* error) {
  std::unique_ptr<const LiveCondition> live(new LiveCondition(condition, policy));
  std::string refusal = Refusal(condition.program().top, live->paths_, policy);
  if (refusal.empty()) return live;
  *error = std::move(refusal);
  return nullptr;
}

Verdict LiveCondition::JudgeInFull(std::span<const LiveRoot> roots,
                                   std::optional<uint64_t> duration_ns, Neighbours& neighbours,
                                   condition::Settled* settled, bool sampled) const {
  const condition::Program& program = condition_.program();
  const condition::Settled before = settled != nullptr ? *settled : condition::Settled();
  condition::Settled after = before;
  LiveSource quick(program, paths_, roots, policy_);
  Verdict verdict = Evaluate(program, quick, duration_ns, after);
  if (quick.read_objects()) {
    if (verdict == Verdict::kFalse && !sampled) return verdict;
    LiveSource careful(program, paths_, roots, policy_);
    careful.LookForCopies(neighbours.FindSecrets());
    if (!sampled) careful.CountDoubtAgainst();
    after = before;
    verdict = Evaluate(program, careful, duration_ns, after);
    if (sampled && careful.had_doubt()) {
      sampled_ahead_.store(kSampledAfterDoubt, std::memory_order_relaxed);
    }
  }
  if (settled != nullptr) *settled = after;
  return verdict;
}

}  // namespace frametap::capture
