// Captured values as a source for the evaluator.
#include <algorithm>
#include <utility>

#include "proto/model/condition_evaluator.h"
#include "proto/model/value_display.h"

namespace frametap::condition {
namespace {

// Whether a child that was not captured may be the one at `step`.
bool MayBeLeftOut(const Value& parent, const StepView* step) {
  if (parent.omission == Omission::kCycle || parent.redaction != Redaction::kNone) return true;
  // The attributes of a subclass of str or int are not captured.
  if (!parent.IsContainer() && !parent.type.empty()) return true;
  if (step == nullptr) return parent.omission != Omission::kNone;
  if (step->form != StepForm::kIndex) return MayHide(parent, *step);
  if (parent.kind == ValueKind::kDict) return MayHide(parent, {StepForm::kLiteralKey});
  const auto from_end = static_cast<uint64_t>(step->index < 0 ? ~step->index : step->index);
  return MayHide(parent, StepView::Index(static_cast<int64_t>(from_end)));
}

class StoredSource final : public Source {
 public:
  StoredSource(const Program& program, std::span<const std::string_view> lists)
      : program_(program), lists_(lists) {}

  Verdict AnyAt(const Operand& operand, Visitor visit) override {
    return AnyInLists(lists_, program_.paths[operand.path].pattern, visit);
  }

 private:
  const Program& program_;
  const std::span<const std::string_view> lists_;
};

}  // namespace

uint8_t OverridesOf(std::string_view type) {
  constexpr std::pair<std::string_view, uint8_t> kKnownTypes[] = {
      {"", 0},
      {"Decimal", 0},
      {"frozenset", 0},
      {"frozendict", 0},
      {"bytearray", 0},
      {"defaultdict", 0},
      {"OrderedDict", 0},
      {"bool", 0},
      {"bool_", 0},
      {"int32", 0},
      {"int64", 0},
      {"float64", 0},
      {"deque", kOverridesComparison},
      {"Counter", kOverridesComparison}};
  for (const auto& [known, overrides] : kKnownTypes) {
    if (known == type) return overrides;
  }
  return kOverridesAll;
}

Datum ToDatum(const Value& value) {
  if (value.kind == ValueKind::kUnknown) return Datum::Unknown(value.type);
  if (value.redaction != Redaction::kNone || value.omission == Omission::kCycle ||
      value.kind > ValueKind::kException) {
    return Datum::Unknown(TypeName(value));
  }
  const bool number = value.kind <= ValueKind::kFloat;
  return {.kind = value.kind,
          .origin = Datum::Origin::kStored,
          .overrides = IsBuiltin(value.kind) ? OverridesOf(value.type) : uint8_t{kOverridesAll},
          .cut = value.omission != Omission::kNone,
          .integer = number ? value.integer : static_cast<int64_t>(value.length),
          .real = value.real,
          .text = value.IsContainer() ? value.encoded_children : value.text,
          .type = TypeName(value)};
}

Datum AbsentChild(ValueKind kind, const StepView* step) {
  if (kind == ValueKind::kUnknown || (kind > ValueKind::kBytes && kind < ValueKind::kList)) {
    return Datum::Unknown();
  }
  if (step != nullptr && step->form == StepForm::kAttr) return Datum::Missing();
  const bool by_position = step == nullptr || step->form == StepForm::kIndex;
  const bool text = kind == ValueKind::kStr || kind == ValueKind::kBytes;
  return kind > ValueKind::kDict || (text && by_position) ? Datum::Unknown() : Datum::Missing();
}

template <typename Matches>
Verdict Source::AnyMatch(const Value& parent, const StepView* step, Matches matches,
                         std::span<const PatternStep> rest, Visitor visit) {
  AnyOf any;
  for (const Value& child : parent) {
    if (!Spend()) return any.Result(false);
    if (!matches(child.step)) continue;
    if (!any.Add(AnyBelow(child, rest, visit)) || step != nullptr) return any.Result();
  }
  if (MayBeLeftOut(parent, step)) {
    any.Add(visit(Datum::Unknown()));
  } else if (step != nullptr || parent.kind < ValueKind::kList || parent.kind > ValueKind::kDict) {
    any.Add(visit(AbsentChild(parent.kind, step)));
  }
  return any.Result();
}

Verdict Source::AnyBelow(const Value& value, std::span<const PatternStep> steps, Visitor visit) {
  if (steps.empty()) return visit(ToDatum(value));
  const PatternStep& next = steps.front();
  const StepView step = next.step ? next.step->view() : StepView();
  const auto matches = [&](StepView child) { return next.Matches(child, value.length); };
  return AnyMatch(value, next.step ? &step : nullptr, matches, steps.subspan(1), visit);
}

Verdict Source::AnyChild(const Datum& parent, const StepView* step, Need /*need*/, Visitor visit) {
  if (parent.origin == Datum::Origin::kStored) {
    Value value{{.kind = parent.kind, .omission = parent.cut ? Omission::kItems : Omission::kNone}};
    value.length = parent.integer;
    value.encoded_children = parent.text;
    const auto matches = [step](StepView child) {
      return step == nullptr ? child.form != StepForm::kAttr : child == *step;
    };
    return AnyMatch(value, step, matches, {}, visit);
  }
  const std::span items(static_cast<const Datum*>(parent.handle), parent.integer);
  if (step != nullptr) {
    return visit(step->form == StepForm::kIndex ? items[step->index] : Datum::Missing());
  }
  AnyOf any;
  return any.Result(std::ranges::all_of(
      items, [&](const Datum& item) { return Spend() && any.Add(visit(item)); }));
}

Verdict Source::AnyInLists(std::span<const std::string_view> lists, const PathPattern& path,
                           Visitor visit) {
  const std::string_view name = path.steps.front().step->text;
  const bool outcome = name == kReturn || name == kException;
  bool left_out = false;
  for (const std::string_view encoded : lists) {
    const Value list = ReadValues(encoded);
    for (const Value& root : list) {
      if (!Spend()) return Verdict::kUnknown;
      // A local that did not fit would have hidden a global of the same name.
      if (root.step.text == name && (!left_out || name.starts_with('@'))) {
        return AnyBelow(root, std::span(path.steps).subspan(1), visit);
      }
      if (outcome && (root.step.text == kReturn || root.step.text == kException)) {
        return visit(Datum::Missing());
      }
    }
    left_out |= list.omission != Omission::kNone;
  }
  return visit(left_out ? Datum::Unknown() : Datum::Missing());
}

}  // namespace frametap::condition

namespace frametap {

Verdict Condition::Judge(std::span<const std::string_view> lists,
                         std::optional<uint64_t> duration_ns) const {
  condition::StoredSource source(*program_, lists);
  condition::Settled settled;
  return Evaluate(*program_, source, duration_ns, settled);
}

}  // namespace frametap
