#include "proto/model/mismatch.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "proto/model/value_display.h"

namespace frametap {
namespace {

bool HasContent(const Value& value) {
  if (value.IsContainer()) return value.omission != Omission::kCycle;
  return value.IsWhole() && value.kind != ValueKind::kUnknown && value.kind < ValueKind::kOpaque;
}

bool SameLeaf(const Value& a, const Value& b) {
  return a.kind == b.kind && a.integer == b.integer && a.text == b.text &&
         (a.real == b.real || (std::isnan(a.real) && std::isnan(b.real)));
}

// A set's members in a fixed order, since the captured one differs between processes.
std::optional<std::vector<std::string>> Members(const Value& set) {
  std::vector<std::string> members;
  bool known = set.IsWhole();
  Walk(set, [&](std::span<const StepView> path, const Value& value) {
    known = known && value.IsWhole() && HasContent(value) && value.kind != ValueKind::kSet;
    if (path.size() == 1) members.emplace_back();
    members.back() += PathText(path.subspan(1)) + '=' + DisplayText(value) + '\n';
    return known;
  });
  std::ranges::sort(members);
  return known ? std::optional(std::move(members)) : std::nullopt;
}

// One container's children by step, so that comparing large dicts is not quadratic.
class Children {
 public:
  explicit Children(const Value& parent) : parent_(parent) {
    for (const Value& child : parent) by_step_.emplace(Key(child.step), child);
  }

  const Value* Find(StepView step) const {
    const auto found = by_step_.find(Key(step));
    return found == by_step_.end() ? nullptr : &found->second;
  }

  bool MayHide(StepView step) {
    if (step.form == StepForm::kAttr || step.form == StepForm::kIndex) {
      return frametap::MayHide(parent_, step);
    }
    // For a key, the answer depends on its form alone.
    const auto [entry, added] = hides_keys_.try_emplace(step.form);
    if (added) entry->second = frametap::MayHide(parent_, step);
    return entry->second;
  }

 private:
  using StepKey = std::tuple<StepForm, int64_t, std::string_view>;
  static StepKey Key(StepView step) { return {step.form, step.index, step.text}; }

  const Value& parent_;
  std::map<StepKey, Value> by_step_;
  std::map<StepForm, bool> hides_keys_;
};

class Differ {
 public:
  explicit Differ(size_t limit) : limit_(limit) {}

  void Compare(const Value& a, const Value& b, const AccessPath& path) {
    if (!HasContent(a) || !HasContent(b) || path.depth() > kMaxValueDepth) return Unknown(path);
    if (TypeName(a) != TypeName(b) || a.kind != b.kind) return Report(path, path);
    if (a.kind == ValueKind::kSet) {
      const auto a_members = Members(a);
      const auto b_members = Members(b);
      if (!a_members || !b_members) return Unknown(path);
      if (a_members != b_members) Report(path, path);
    } else if (a.IsContainer()) {
      CompareChildren(a, b, path);
    } else if (!SameLeaf(a, b)) {
      Report(path, path);
    }
  }

  Differences result;

 private:
  bool Done() const { return result.mismatches.size() >= limit_; }
  void Unknown(const AccessPath& path) { result.unknown.push_back(path); }
  void Report(const AccessPath& a, const AccessPath& b) {
    if (!Done()) result.mismatches.push_back({a, b});
  }

  void CompareChildren(const Value& a, const Value& b, const AccessPath& path) {
    Children of_a(a);
    Children of_b(b);
    bool unknown = !a.IsWhole() || !b.IsWhole();
    const auto one_sided = [&](StepView step, Children& other, bool in_a) {
      if (step.form == StepForm::kOpaqueKey || other.MayHide(step)) {
        unknown = true;
        return;
      }
      const AccessPath present = path.Then(AccessStep(step));
      const AccessPath missing = path.Then(AccessStep(step, true));
      Report(in_a ? present : missing, in_a ? missing : present);
    };
    for (const Value& child : a) {
      if (Done()) return;
      const Value* other = of_b.Find(child.step);
      if (other == nullptr || child.step.form == StepForm::kOpaqueKey) {
        one_sided(child.step, of_b, true);
      } else {
        Compare(child, *other, path.Then(AccessStep(child.step)));
      }
    }
    for (const Value& child : b) {
      if (of_a.Find(child.step) == nullptr) one_sided(child.step, of_a, false);
    }
    if (unknown) Unknown(path);
  }

  size_t limit_;
};

}  // namespace

Differences Diff(const Value& a, const Value& b, size_t limit) {
  Differ differ(limit);
  differ.Compare(a, b, AccessPath());
  return std::move(differ.result);
}

}  // namespace frametap
