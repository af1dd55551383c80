#include "agent/capture/walker.h"

#include <algorithm>
#include <bit>

namespace frametap::capture {
namespace {

// What a field or key is likely to need for its name and a short value.
constexpr size_t kSiblingRoom = 48;

}  // namespace

Walker::Walker(const Policy& policy, Secrets& secrets, Mode mode, std::span<std::byte> out)
    : policy_(policy),
      secrets_(secrets),
      mode_(mode),
      out_(out),
      writer_(out),
      known_secrets_(secrets.size()),
      known_values_(secrets.values()) {}

bool Walker::WriteRoot(std::string_view name, PyObject* value, Siblings& siblings) {
  ValueHead head{StepView::Attr(name)};
  if (value == nullptr) [[unlikely]] {
    head.omission = Omission::kUnreadable;
    return writer_.Empty(head);
  }
  const size_t paths = policy_.paths().size();
  Reach reach{0, policy_.depth()};
  if (paths != 0) {
    bool named = false;
    reach.paths = Follow({{UINT64_MAX >> (64 - paths), 0}}, head.step, named).paths;
  }
  const bool written = Write(head, value, Relate(siblings, ReadName(name), value), reach);
  size_cuts_ += written ? 0 : 1;
  return written;
}

// The commonest types need no look at their type beyond its address.
inline bool Walker::Write(ValueHead& head, PyObject* value, NameClass name, Reach reach) {
  if (!IsSecret(name) && !policy_.has_added_types()) [[likely]] {
    const PyTypeObject* type = Py_TYPE(value);
    if (type == &PyUnicode_Type) return WriteString(head, value);
    if (type == &PyLong_Type) return WriteInt(head, value);
    if (type == &PyDict_Type) return WriteContainer(head, value, Shape::kDict, reach);
    if (type == &PyList_Type) return WriteContainer(head, value, Shape::kList, reach);
    if (type == &PyFloat_Type) return WriteFloat(head, PyFloat_AS_DOUBLE(value));
  }
  return WriteOther(head, value, name, reach);
}

bool Walker::WriteOther(ValueHead& head, PyObject* value, NameClass name, Reach reach) {
  PyTypeObject* type = Py_TYPE(value);
  auto [shape, secret_type] = policy_.FactsOf(type);
  // The shell's `PWD` is a folder, and hiding its copies would hide every path.
  const bool folder = IsSecret(name) && (head.step.text == "PWD" || head.step.text == "b'PWD'");
  if (secret_type || IsHiddenByName(name, shape)) {
    if (!folder) Remember(value);
    head.type = cpython::ShortName(type);
    return WriteHidden(head, secret_type ? Redaction::kType : Redaction::kName);
  }
  if (!IsImplied(type)) head.type = cpython::ShortName(type);
  if (shape == Shape::kMappingProxy) {
    value = cpython::As<cpython::Holder>(value).held;
    const TypeFacts mapping = policy_.FactsOf(Py_TYPE(value));
    if (mapping.secret) return WriteHidden(head, Redaction::kType);
    shape = mapping.shape == Shape::kDict ? Shape::kDict : Shape::kObject;
  }
  return HasChildren(shape) ? WriteContainer(head, value, shape, reach)
                            : WriteLeaf(head, value, shape);
}

bool Walker::WriteContainer(ValueHead& head, PyObject* object, Shape shape, Reach reach) {
  head.kind = ContainerKind(shape);
  if (secrets_.HasObject(object, Py_TYPE(object))) return WriteHidden(head, Redaction::kCopy);
  const std::span<PyObject*> ancestors = std::span(ancestors_).first(level_);
  if (std::ranges::contains(ancestors, object)) {
    head.omission = Omission::kCycle;
    return writer_.Empty(head);
  }
  const cpython::ObjectLock lock(object);
  if (!lock) {
    head.type = cpython::ShortName(Py_TYPE(object));
    head.kind = ValueKind::kUnknown;
    head.omission = Omission::kUnreadable;
    return writer_.Empty(head);
  }
  const bool has_fields = HasFields(shape);
  const auto no_field = [](const Field& /*field*/) { return false; };
  if (shape == Shape::kObject && cpython::IsNative(Py_TYPE(object)) &&
      ForEachField(object, shape, no_field)) {
    head.kind = ValueKind::kOpaque;
    return writer_.Empty(head);
  }
  const ValueWriter::Container container = writer_.Open(head);
  if (!container) return false;

  ancestors_[level_++] = object;
  Parent parent{level_ < kMaxValueDepth ? reach : Reach{}};
  bool finished = true;
  if (shape == Shape::kDict) {
    finished = WriteEntries(parent, object);
  } else if (!has_fields) {
    finished = WriteItems(parent, object, shape);
  }
  // A subclass of a container may have attributes too. They do not count in its length.
  if (has_fields || (finished && !head.type.empty() && !cpython::IsNative(Py_TYPE(object)))) {
    finished = WriteFields(parent, object, shape);
  }
  --level_;
  if (has_fields) parent.length = finished ? parent.seen : FieldCount(object, shape);
  if (!finished && parent.omission == Omission::kNone) parent.omission = Omission::kUnreadable;
  writer_.Close(container, parent.length, parent.omission);
  return true;
}

inline bool Walker::WriteChild(Parent& parent, StepView step, PyObject* value, NameClass name) {
  ValueHead head{step};
  ++parent.seen;
  if (name != NameClass::kPlain && value != nullptr) name = Relate(parent.siblings, name, value);
  const bool simple = parent.reach.paths == 0 && parent.reach.depth != 0 && !mode_.share_room &&
                      parent.written < policy_.max_items() && value != nullptr;
  if (!simple) [[unlikely]] {
    return WriteChildWithCare(parent, head, value, name);
  }
  ++parent.written;
  if (Write(head, value, name, {0, parent.reach.depth - 1}) && size_cuts_ == 0) return true;
  ++size_cuts_;
  parent.omission = Omission::kSize;
  return false;
}

bool Walker::WriteChildWithCare(Parent& parent, ValueHead& head, PyObject* value, NameClass name) {
  bool named = false;
  const Reach reach = Follow(parent, head.step, named);
  const bool on_path = reach.paths != 0 || reach.depth == policy_.depth() + 1;
  const bool too_deep = parent.reach.depth == 0 && !on_path;
  if (too_deep || (parent.written >= policy_.max_items() && !named)) {
    if (parent.omission == Omission::kNone) {
      parent.omission = too_deep ? Omission::kDepth : Omission::kItems;
    }
    if (search_budget_ == 0 || !MayNameLaterChild(parent)) return false;
    --search_budget_;
    return true;
  }

  const size_t limit = writer_.limit();
  if (mode_.share_room) {
    // A list is better cut short than thinned out, but each field and key should get its turn.
    constexpr size_t kLikelyFields = 8;
    const size_t later = parent.length > parent.seen         ? parent.length - parent.seen
                         : head.step.form == StepForm::kAttr ? kLikelyFields
                                                             : 0;
    size_t kept = head.step.form == StepForm::kIndex ? 0 : later * kSiblingRoom;
    if (parent.reach.paths != 0 && !on_path) kept = limit;
    if (writer_.room() > 4 * kSiblingRoom) {
      writer_.set_limit(limit - std::min(kept, writer_.room() / 2));
    }
  }
  bool written = false;
  if (value == nullptr) {
    head.omission = Omission::kNotLoaded;
    written = writer_.Empty(head);
  } else {
    written = Write(head, value, name, {reach.paths, std::min(reach.depth, policy_.depth())});
  }
  writer_.set_limit(limit);
  ++parent.written;
  if (written) return true;
  ++size_cuts_;
  parent.omission = Omission::kSize;
  return false;
}

// A child's reach. Its depth is one above the policy's if a named path ends at it. `named` is set
// if a path picks this very child, and not by `[*]`.
Walker::Reach Walker::Follow(const Parent& parent, StepView step, bool& named) const {
  Reach reach{0, parent.reach.depth == 0 ? 0 : parent.reach.depth - 1};
  for (uint64_t left = parent.reach.paths; left != 0; left &= left - 1) {
    const int path = std::countr_zero(left);
    const std::vector<PatternStep>& steps = policy_.paths()[path].steps;
    const PatternStep& wanted = steps[level_];
    // People write `.sku` for a key too, and a path only asks for more.
    const bool as_attribute = step.form == StepForm::kStringKey &&
                              wanted.Matches(StepView::Attr(step.text), parent.length);
    if (!as_attribute && !wanted.Matches(step, parent.length)) continue;
    named |= wanted.step.has_value();
    if (level_ + 1 < steps.size()) {
      reach.paths |= uint64_t{1} << path;
    } else {
      reach.depth = policy_.depth() + 1;
    }
  }
  return reach;
}

bool Walker::MayNameLaterChild(const Parent& parent) const {
  for (uint64_t left = parent.reach.paths; left != 0; left &= left - 1) {
    if (policy_.paths()[std::countr_zero(left)].steps[level_].step) return true;
  }
  return false;
}

bool Walker::WriteItems(Parent& parent, PyObject* object, Shape shape) {
  parent.length = ItemCount(object, shape);
  const bool pair = parent.length == 2 && shape != Shape::kSet;
  PyObject* previous = nullptr;
  return ForEachItem(object, shape, [&](PyObject* item) {
    const bool secret = previous != nullptr && IsSecretLabel(previous, !pair);
    previous = item;
    return WriteChild(parent, StepView::Index(static_cast<int64_t>(parent.seen)), item,
                      secret ? NameClass::kSecretUnlessNumber : NameClass::kPlain);
  });
}

bool Walker::WriteEntries(Parent& parent, PyObject* dict) {
  parent.length = cpython::DictSize(dict);
  return cpython::ForEachEntry(cpython::DictEntries(dict), [&](PyObject* key, PyObject* value) {
    StepView step;
    const NameClass name = ReadKey(key, StepForm::kStringKey, parent.seen, step);
    return WriteChild(parent, step, value, name);
  });
}

bool Walker::WriteFields(Parent& parent, PyObject* object, Shape shape) {
  return ForEachField(object, shape, [&](const Field& field) {
    StepView step = StepView::Attr(field.name);
    const NameClass name = field.key == nullptr
                               ? ReadName(field.name)
                               : ReadKey(field.key, StepForm::kAttr, parent.seen, step);
    return WriteChild(parent, step, field.value, name);
  });
}

inline NameClass Walker::ReadKey(PyObject* key, StepForm string_form, size_t position,
                                 StepView& step) {
  if (PyUnicode_CheckExact(key) && !mode_.find_copies && cpython::CachedHash(key) != -1) {
    const std::optional<std::string_view> text = cpython::AsciiText(key);
    if (text && text->size() <= kMaxKeyBytes) {
      const NameFacts facts = policy_.FactsOf(*text, cpython::CachedHash(key));
      step = {string_form, 0, *text};
      if (!facts.holds_secret) return facts.name;
    }
  }
  return ReadOtherKey(key, string_form, position, step);
}

}  // namespace frametap::capture
