#include "server/query/value_lister.h"

#include <map>
#include <tuple>
#include <utility>

#include "proto/model/value_display.h"
#include "proto/model/value_quoting.h"
#include "server/query/answers.h"

namespace frametap {
namespace {

constexpr size_t kMaxValueListBytes = kMaxListBytes / 4;
constexpr size_t kMaxSnapshotBytes = kMaxListBytes * 3 / 4;

auto KeyOf(StepView step) { return std::tuple(step.form, step.index, step.text); }

bool HaveOneType(const Value& a, const Value& b) {
  return a.kind == b.kind && TypeName(a) == TypeName(b);
}

}  // namespace

void ListValue(const Value& value, v1::ListedValue& listed) {
  AppendValid(TypeName(value), *listed.mutable_type());
  listed.set_text(DisplayText(value));
  listed.set_json(JsonText(value));
  listed.set_omission(std::string(ReasonName(value.omission)));
  listed.set_redaction(std::string(ReasonName(value.redaction)));
}

void ValueLister::List(const Value& root, v1::ValueList& list, std::span<const StepView> prefix,
                       bool above) {
  if (prefix.empty() || above) list.set_omission(std::string(ReasonName(root.omission)));
  Walk(root, [&](std::span<const StepView> path, const Value& value) {
    if (path.size() <= prefix.size() && path.back() != prefix[path.size() - 1]) return false;
    if (!HasRoom(list)) return false;
    if (IsListed(value) && (path.size() >= prefix.size() || above)) Add(path, value, list);
    return true;
  });
}

void ValueLister::ListChangesOfAll(const Value& before, const Value& after, v1::Changes& changes) {
  changes.mutable_values()->set_omission(std::string(ReasonName(after.omission)));
  CompareChildren(&before, after, changes);
}

void ValueLister::ListChanges(const Value* before, const Value& after, v1::Changes& changes) {
  if (!HasRoom(*changes.mutable_values())) return;
  if (before != nullptr && !HaveOneType(*before, after)) before = nullptr;
  path_.push_back(after.step);
  if (IsListed(after) && (before == nullptr || DisplayText(*before) != DisplayText(after))) {
    Add(path_, after, *changes.mutable_values());
  }
  if (!after.encoded_children.empty()) CompareChildren(before, after, changes);
  path_.pop_back();
}

void ValueLister::CompareChildren(const Value* before, const Value& after, v1::Changes& changes) {
  std::map<decltype(KeyOf({})), Value> old;
  if (before != nullptr) {
    for (const Value& child : *before) old.emplace(KeyOf(child.step), child);
  }
  // What lies past a cut on one side is not known to differ. Whole names are shown regardless.
  const auto is_past_cut = [](const Value& side, StepView step) {
    return !side.IsWhole() && MayHide(side, step);
  };
  for (const Value& child : after) {
    if (const auto match = old.extract(KeyOf(child.step))) {
      ListChanges(&match.mapped(), child, changes);
    } else if (before == nullptr || path_.empty() || before->encoded_children.empty() ||
               !is_past_cut(*before, child.step)) {
      ListChanges(nullptr, child, changes);
    }
  }
  for (const auto& [key, child] : old) {
    if (is_past_cut(after, child.step) || !HasRoom(*changes.mutable_values())) continue;
    path_.push_back(child.step);
    bytes_ += (*changes.add_removed() = PathText(path_)).size();
    path_.pop_back();
  }
}

bool ValueLister::HasRoom(v1::ValueList& list) {
  if (std::exchange(current_list_, &list) != &list) current_list_start_ = bytes_;
  if (bytes_ <= kMaxSnapshotBytes && bytes_ - current_list_start_ <= kMaxValueListBytes)
    return true;
  list.set_omission("too large to list; ask for a path");
  return false;
}

void ValueLister::Add(std::span<const StepView> path, const Value& value, v1::ValueList& list) {
  v1::ListedValue& listed = *list.add_values();
  listed.set_path(PathText(path));
  ListValue(value, listed);
  bytes_ += listed.ByteSizeLong();
}

}  // namespace frametap
