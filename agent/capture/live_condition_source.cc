// Following a path through live objects.
#include "agent/capture/live_condition_source.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <type_traits>
#include <utility>

#include "agent/capture/walker.h"

namespace frametap::capture {
namespace {

using condition::AnyOf;
using condition::Datum;
using condition::Need;

// Whether the class, and not the instance, may have the attribute: a property, say.
bool ClassMaySupply(const PyTypeObject* type, const LiveStep& step) {
  return type->tp_getattro != PyObject_GenericGetAttr || step.hash == -1 ||
         cpython::InAnyBase(type, step.view.text, step.hash);
}

}  // namespace

// An ObjectLock that may be taken twice, as in `a[*] == a[0]`.
class LiveSource::Hold {
 public:
  Hold(LiveSource& source, PyObject* object) : source_(source), object_(object) {
    if constexpr (!std::is_empty_v<cpython::ObjectLock>) {
      outer_ = source.held_;
      const Hold* same = outer_;
      while (same != nullptr && same->object_ != object) same = same->outer_;
      held_ = same != nullptr ? same->held_ : static_cast<bool>(lock_.emplace(object));
      source.held_ = this;
    }
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    if constexpr (!std::is_empty_v<cpython::ObjectLock>) source_.held_ = outer_;
  }

  explicit operator bool() const { return held_; }

 private:
  LiveSource& source_;
  PyObject* const object_;
  const Hold* outer_ = nullptr;
  std::optional<cpython::ObjectLock> lock_;
  bool held_ = true;
};

LiveStep LiveStep::For(StepView view, const Policy& policy) {
  LiveStep step{view};
  if (!step.is_named()) return step;
  step.name = policy.FactsOf(view.text.substr(0, Walker::kMaxKeyBytes)).name;
  if (std::ranges::all_of(view.text, [](char c) { return (c & 0x80) == 0; })) {
    step.hash = cpython::HashOfAscii(view.text);
  }
  return step;
}

Verdict LiveSource::AnyAt(const condition::Operand& operand, condition::Visitor visit) {
  const condition::Path& path = program_.paths[operand.path];
  const LiveRoot& root = roots_[path.root];
  if (root.state != LiveRoot::State::kPresent) {
    return visit(root.state == LiveRoot::State::kMissing ? Datum::Missing() : Datum::Unknown());
  }
  if (!root.encoded.empty()) return AnyInLists({&root.encoded, 1}, path.pattern, visit);
  read_objects_ = true;
  const Steps steps = paths_[operand.path];
  return Follow(root.value, steps.front().name, steps.subspan(1), {operand.need, visit});
}

Verdict LiveSource::AnyChild(const Datum& parent, const StepView* step, Need need,
                             condition::Visitor visit) {
  if (parent.origin != Datum::Origin::kLive) return Source::AnyChild(parent, step, need, visit);
  auto* object = static_cast<PyObject*>(const_cast<void*>(parent.handle));
  const LiveStep next = step != nullptr ? LiveStep::For(*step, policy_) : LiveStep{.any = true};
  return Enter(object, policy_.FactsOf(Py_TYPE(object)).shape, {&next, 1}, {need, visit});
}

// The commonest types need no look at their type beyond its address.
Verdict LiveSource::Follow(PyObject* object, NameClass name, Steps steps, const Query& query) {
  if (!IsSecret(name) && !policy_.has_added_types()) [[likely]] {
    const PyTypeObject* type = Py_TYPE(object);
    if (steps.empty()) {
      if (type == &PyLong_Type) return VisitInt(object, query);
      if (type == &PyUnicode_Type) return VisitString(object, query);
      if (type == &PyFloat_Type) return VisitFloat(object, query);
    } else if (type == &PyDict_Type && secrets_ == nullptr) {
      return Enter(object, Shape::kDict, steps, query);
    }
  }
  return FollowOther(object, name, steps, query);
}

Verdict LiveSource::FollowOther(PyObject* object, NameClass name, Steps steps, const Query& query) {
  const auto [shape, secret] = policy_.FactsOf(Py_TYPE(object));
  if (secret || IsHiddenByName(name, shape)) return VisitHidden(object, steps, query);
  if (!HasChildren(shape)) return VisitLeaf(object, shape, steps, query);
  if (shape == Shape::kMappingProxy) {
    PyObject* mapping = cpython::As<cpython::Holder>(object).held;
    const bool readable = PyDict_Check(mapping) && (!steps.empty() || query.need != Need::kType);
    return readable ? Follow(mapping, name, steps, query) : VisitHidden(object, steps, query);
  }
  if (secrets_ != nullptr && secrets_->HasObject(object, Py_TYPE(object))) {
    Doubt();
    return VisitHidden(object, steps, query);
  }
  return steps.empty() ? VisitContainer(object, shape, query) : Enter(object, shape, steps, query);
}

inline Verdict LiveSource::Enter(PyObject* object, Shape shape, Steps steps, const Query& query) {
  const Hold hold(*this, object);
  if (!hold) return query.visit(Datum::Unknown());
  const LiveStep& step = steps.front();
  if (!step.any && step.view.form == StepForm::kAttr) return InFields(object, shape, steps, query);
  if (shape == Shape::kDict) return InDict(object, steps, query);
  if (!HasFields(shape) && (step.any || step.view.form == StepForm::kIndex)) {
    return InItems(object, shape, steps, query);
  }
  return query.visit(condition::AbsentChild(ContainerKind(shape), step.any ? nullptr : &step.view));
}

Verdict LiveSource::InItems(PyObject* object, Shape shape, Steps steps, const Query& query) {
  const LiveStep& step = steps.front();
  const auto count = static_cast<int64_t>(ItemCount(object, shape));
  const bool pair = count == 2 && shape != Shape::kSet;
  const auto follow = [&](PyObject* previous, PyObject* item) {
    const bool may_be_label =
        previous != nullptr && (PyUnicode_Check(previous) || PyBytes_Check(previous));
    return Follow(item, may_be_label ? AfterItem(previous, pair) : NameClass::kPlain,
                  steps.subspan(1), query);
  };
  int64_t skip = 0;
  if (!step.any) {
    skip = step.view.index + (step.view.index < 0 ? count : 0);
    if (skip < 0 || skip >= count) return query.visit(Datum::Missing());
    if (shape == Shape::kList || shape == Shape::kTuple) {
      const std::span<PyObject* const> items = cpython::SequenceItems(object);
      if (items[skip] == nullptr) return query.visit(Datum::Unknown());
      return follow(skip == 0 ? nullptr : items[skip - 1], items[skip]);
    }
  }
  AnyOf any;
  bool found = false;
  PyObject* previous = nullptr;
  const bool all = ForEachItem(object, shape, [&](PyObject* item) {
    if (!Spend()) return false;
    PyObject* before = std::exchange(previous, item);
    if (skip-- > 0) return true;
    found = !step.any;
    return any.Add(follow(before, item)) && !found;
  });
  return any.Result(all || found);
}

inline Verdict LiveSource::InDict(PyObject* dict, Steps steps, const Query& query) {
  const LiveStep& step = steps.front();
  if (step.hash == -1 || step.name == NameClass::kLabelled) return SearchDict(dict, steps, query);
  const auto [key, value] = cpython::FindKey(dict, step.view.text, step.hash);
  // A key that is hidden must look just like one that isn't there.
  if (value != nullptr && (secrets_ == nullptr || !IsHiddenKey(key))) [[likely]] {
    return Follow(value, step.name, steps.subspan(1), query);
  }
  return query.visit(secrets_ != nullptr && MayHideKey(dict) ? Datum::Unknown() : Datum::Missing());
}

// For `[*]`, for keys that are not plain strings, and for a value that its siblings may label.
Verdict LiveSource::SearchDict(PyObject* dict, Steps steps, const Query& query) {
  const LiveStep& step = steps.front();
  char digits[24];
  const StepView wanted =
      step.view.form != StepForm::kIndex
          ? step.view
          : StepView{StepForm::kLiteralKey,
                     0,
                     {digits, std::to_chars(digits, std::end(digits), step.view.index).ptr}};
  AnyOf any;
  Siblings siblings;
  bool found = false;
  bool hidden = false;
  size_t position = 0;
  const bool all =
      cpython::ForEachEntry(cpython::DictEntries(dict), [&](PyObject* key, PyObject* value) {
        if (!Spend(kStepsPerRead)) return false;
        const KeyFacts facts = ReadKey(key, value, position++, wanted, siblings);
        hidden |= facts.hidden && (wanted.form != StepForm::kStringKey || PyUnicode_Check(key));
        if (!step.any && !facts.wanted) return true;
        found = !step.any;
        return any.Add(Follow(value, facts.name, steps.subspan(1), query)) && !found;
      });
  if (step.any || found || !all) return any.Result(all || found);
  if (hidden && secrets_ != nullptr) Doubt();
  return query.visit(hidden ? Datum::Unknown() : Datum::Missing());
}

inline Verdict LiveSource::InFields(PyObject* object, Shape shape, Steps steps,
                                    const Query& query) {
  const LiveStep& step = steps.front();
  if (KeepsFieldsInAttributes(shape) && step.hash != -1 && step.name != NameClass::kLabelled) {
    const cpython::Attributes attributes = cpython::AttributesOf(object);
    if (attributes.dict == nullptr) {
      PyObject* value =
          cpython::FindKey(attributes.inline_entries, step.view.text, step.hash).value;
      if (value != nullptr) return Follow(value, step.name, steps.subspan(1), query);
    } else if (const Hold hold(*this, attributes.dict); hold) {
      PyObject* value = cpython::FindKey(attributes.dict, step.view.text, step.hash).value;
      if (value != nullptr) return Follow(value, step.name, steps.subspan(1), query);
    }
  }
  return SearchFields(object, shape, steps, query);
}

Verdict LiveSource::SearchFields(PyObject* object, Shape shape, Steps steps, const Query& query) {
  const LiveStep& step = steps.front();
  Siblings siblings;
  NameClass name = step.name;
  // The rest of the path is followed after the search, which holds locks that it may need.
  cpython::Ref value;
  const auto look = [&](const Field& field) {
    std::array<char, Walker::kMaxKeyBytes> buffer;
    cpython::Prefix text{field.name};
    if (field.key != nullptr) {
      text = PyUnicode_Check(field.key) ? cpython::StringText(field.key, buffer)
                                        : cpython::Prefix{{}, false};
    }
    if (step.name == NameClass::kLabelled && field.value != nullptr) {
      name = Relate(siblings, policy_.FactsOf(text.text).name, field.value);
    }
    if (!text.whole || text.text != step.view.text) return Spend();
    if (field.value != nullptr) value.reset(cpython::NewRef(field.value));
    return false;
  };
  const bool has_fields = HasFields(shape) || !cpython::IsNative(Py_TYPE(object));
  const bool absent = !has_fields || ForEachField(object, shape, look);
  if (value) return Follow(value.get(), name, steps.subspan(1), query);
  const bool missing = absent && !(has_fields && ClassMaySupply(Py_TYPE(object), step));
  return query.visit(missing ? Datum::Missing() : Datum::Unknown());
}

// Only the first keys are looked at, since a large dict must not cost more for lacking a key.
bool LiveSource::MayHideKey(PyObject* dict) {
  size_t left = 256;
  bool hidden = false;
  cpython::ForEachEntry(cpython::DictEntries(dict), [&](PyObject* key, PyObject* /*value*/) {
    hidden = !Spend() || (PyUnicode_Check(key) && IsHiddenKey(key));
    return !hidden && --left != 0;
  });
  if (hidden) Doubt();
  return hidden;
}

}  // namespace frametap::capture
