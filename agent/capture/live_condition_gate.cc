#include "agent/capture/live_condition_gate.h"

#include <algorithm>
#include <cmath>
#include <compare>

namespace frametap::capture {
namespace {

using condition::Node;
using condition::Operand;

// Numbers up to this size are exact as doubles, and too small to be card numbers.
constexpr int64_t kMaxNumber = 1'000'000'000'000;
constexpr size_t kMaxGateText = 256;

bool IsPlain(const LiveStep& step) {
  return step.any || (step.hash != -1 && step.name < NameClass::kLabelled);
}

}  // namespace

std::optional<LiveGate> LiveGate::Find(const condition::Program& program,
                                       std::span<const std::vector<LiveStep>> paths,
                                       const Policy& policy) {
  if (policy.has_added_types()) return std::nullopt;
  const Node& top = program.top;
  for (const Node& test :
       top.kind == Node::Kind::kAnd ? std::span(top.children) : std::span(&top, 1)) {
    if (test.operators.size() != 1 || test.operators[0] >= condition::Operator::kIs ||
        test.operands[0].form != Operand::Form::kPath) {
      continue;
    }
    const std::span<const LiveStep> steps = paths[test.operands[0].path];
    const condition::Datum& literal = test.operands[1].literal;
    if (!std::ranges::all_of(steps, IsPlain)) continue;
    LiveGate gate;
    if (literal.kind == ValueKind::kStr) {
      gate.text_ = literal.text;
    } else if (literal.kind == ValueKind::kFloat) {
      gate.number_ = literal.real;
    } else if (literal.kind == ValueKind::kInt) {
      gate.number_ = static_cast<double>(literal.integer);
    } else {
      continue;
    }
    gate.policy_ = &policy;
    gate.root_ = program.paths[test.operands[0].path].root;
    gate.test_ = uint64_t{1} << test.test;
    gate.steps_ = steps.subspan(1);
    for (int order = -1; order <= 1; ++order) {
      gate.false_if_[order + 1] = Holds(test.operators[0], order <=> 0) == Verdict::kFalse;
    }
    return gate;
  }
  return std::nullopt;
}

bool LiveGate::IsFalseForText(PyObject* string) const {
  const std::optional<std::string_view> text = cpython::AsciiText(string);
  if (!text || text->size() > kMaxGateText) return false;
  const bool unequal = false_if_[0] == false_if_[2] && text->size() != text_.size();
  const int order = unequal ? 1 : text->compare(text_);
  if (!false_if_[(order >= 0 ? 1 : 0) + (order > 0 ? 1 : 0)]) return false;
  Masks masks;
  policy_->FindSecrets({*text}, text->size(), masks);
  return masks.empty();
}

inline bool LiveGate::IsFalseFor(PyObject* object) const {
  if (!number_) return PyUnicode_CheckExact(object) && IsFalseForText(object);
  double number = 0;
  if (PyLong_CheckExact(object)) {
    number = static_cast<double>(cpython::SmallInt(object).value_or(kMaxNumber));
  } else if (PyFloat_CheckExact(object)) {
    number = PyFloat_AS_DOUBLE(object);
  } else {
    return false;
  }
  return std::abs(number) < kMaxNumber &&
         false_if_[(number >= *number_ ? 1 : 0) + (number > *number_ ? 1 : 0)];
}

bool LiveGate::IsFalseForItems(PyObject* sequence, const LiveStep* step, size_t max_items) const {
  const std::span<PyObject* const> items = cpython::SequenceItems(sequence);
  return items.size() <= max_items && std::ranges::all_of(items, [&](PyObject* item) {
           // A text may be the name of a secret that follows it.
           return item != nullptr && !PyUnicode_Check(item) &&
                  IsFalseBelow(item, step, max_items / items.size());
         });
}

bool LiveGate::IsFalseBelow(PyObject* object, const LiveStep* step, size_t max_items) const {
  if (step == steps_.data() + steps_.size()) return IsFalseFor(object);
  const cpython::ObjectLock lock(object);
  if (!lock) return false;
  if (step->any) {
    return (PyList_CheckExact(object) || PyTuple_CheckExact(object)) &&
           IsFalseForItems(object, step + 1, max_items);
  }
  const auto is_false = [&](PyObject* value) {
    return value != nullptr && IsFalseBelow(value, step + 1, max_items);
  };
  if (step->view.form == StepForm::kStringKey) {
    return PyDict_CheckExact(object) &&
           is_false(cpython::FindKey(object, step->view.text, step->hash).value);
  }
  const auto [shape, secret] = policy_->FactsOf(Py_TYPE(object));
  if (secret || !KeepsFieldsInAttributes(shape)) return false;
  const cpython::Attributes attributes = cpython::AttributesOf(object);
  if (attributes.dict == nullptr) {
    return is_false(cpython::FindKey(attributes.inline_entries, step->view.text, step->hash).value);
  }
  const cpython::ObjectLock dict_lock(attributes.dict);
  return dict_lock &&
         is_false(cpython::FindKey(attributes.dict, step->view.text, step->hash).value);
}

}  // namespace frametap::capture
