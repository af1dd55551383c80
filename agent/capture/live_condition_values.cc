// Turning the object at the end of a path into a Datum, unless it is secret.
#include "agent/capture/live_condition_source.h"

#include <array>
#include <bit>

#include "agent/capture/secret_text.h"
#include "agent/capture/walker.h"

namespace frametap::capture {
namespace {

using condition::Datum;
using condition::Need;

// The most that is compared of a text: in place, and if it must be encoded first.
constexpr size_t kMaxText = 64 << 10;
constexpr size_t kMaxWideText = 8 << 10;

lenfunc LengthSlot(const PyTypeObject* type) {
  if (type->tp_as_mapping != nullptr && type->tp_as_mapping->mp_length != nullptr) {
    return type->tp_as_mapping->mp_length;
  }
  return type->tp_as_sequence != nullptr ? type->tp_as_sequence->sq_length : nullptr;
}

inquiry TruthSlot(const PyTypeObject* type) {
  return type->tp_as_number != nullptr ? type->tp_as_number->nb_bool : nullptr;
}

bool OverridesMembership(const PyTypeObject* type) {
  return std::ranges::any_of(cpython::SequenceItems(type->tp_mro), [](PyObject* base) {
    const auto* each = reinterpret_cast<PyTypeObject*>(base);
    return !cpython::IsNative(each) && cpython::FindInClass(each, "__contains__") != nullptr;
  });
}

// Unlike a snapshot, a live class can be asked what it overrides.
uint8_t OverridesOf(const PyTypeObject* type, ValueKind kind) {
  if (IsImplied(type)) return 0;
  const PyTypeObject* base = &PyBaseObject_Type;
  uint8_t overrides = condition::kOverridesMembership;
  if (condition::IsBuiltin(kind)) {
    for (base = type; !cpython::IsNative(base);) base = base->tp_base;
    overrides = IsImplied(base) ? 0 : condition::OverridesOf(cpython::ShortName(base));
    if (base != type && base->tp_as_sequence != nullptr && OverridesMembership(type)) {
      overrides |= condition::kOverridesMembership;
    }
  }
  if (type->tp_richcompare != base->tp_richcompare) overrides |= condition::kOverridesComparison;
  if (LengthSlot(type) != LengthSlot(base) || TruthSlot(type) != TruthSlot(base)) {
    overrides |= condition::kOverridesSize;
  }
  return overrides;
}

bool IsCopy(const Secrets* secrets, int64_t number) {
  return secrets != nullptr && secrets->HasNumber(number);
}

Datum Describe(PyObject* object, ValueKind kind, int64_t integer, Need need) {
  Datum datum{.kind = kind, .origin = Datum::Origin::kLive, .integer = integer, .handle = object};
  datum.overrides = OverridesOf(Py_TYPE(object), kind);
  if (need == Need::kType) datum.type = cpython::ShortName(Py_TYPE(object));
  return datum;
}

}  // namespace

// A walker, so that keys, labels and the rarer values are read by a capture's own rules.
struct LiveSource::Reader {
  Reader(const LiveSource& source, std::span<std::byte> out = {})
      : walker(source.policy_, source.secrets_ != nullptr ? *source.secrets_ : no_secrets,
               {.find_copies = source.secrets_ != nullptr}, out) {}

  Secrets no_secrets;
  Walker walker;
};

NameClass LiveSource::AfterItem(PyObject* previous, bool pair) const {
  return Reader(*this).walker.IsSecretLabel(previous, !pair) ? NameClass::kSecretUnlessNumber
                                                             : NameClass::kPlain;
}

NameClass LiveSource::Relate(Siblings& siblings, NameClass name, PyObject* value) const {
  return Reader(*this).walker.Relate(siblings, name, value);
}

LiveSource::KeyFacts LiveSource::ReadKey(PyObject* key, PyObject* value, size_t position,
                                         StepView wanted, Siblings& siblings) const {
  Reader reader(*this);
  StepView step;
  const NameClass name = reader.walker.ReadOtherKey(key, StepForm::kStringKey, position, step);
  return {reader.walker.Relate(siblings, name, value), step == wanted,
          step.form == StepForm::kOpaqueKey};
}

bool LiveSource::IsHiddenKey(PyObject* key) const {
  Siblings siblings;
  return ReadKey(key, Py_None, 0, {}, siblings).hidden;
}

Verdict LiveSource::VisitHidden(PyObject* object, Steps steps, const Query& query) {
  return query.visit(Datum::Unknown(steps.empty() ? cpython::ShortName(Py_TYPE(object)) : ""));
}

Verdict LiveSource::VisitLeaf(PyObject* object, Shape shape, Steps steps, const Query& query) {
  if (!steps.empty()) return VisitCaptured(object, steps, query);
  switch (shape) {
    case Shape::kNone:
      return query.visit({.kind = ValueKind::kNone, .type = "NoneType"});
    case Shape::kBool:
      return query.visit({.kind = ValueKind::kBool, .integer = object == Py_True, .type = "bool"});
    case Shape::kInt:
      return VisitInt(object, query);
    case Shape::kFloat:
      return VisitFloat(object, query);
    case Shape::kStr:
      return VisitString(object, query);
    case Shape::kBytes:
      return VisitText(object, ValueKind::kBytes, {cpython::BytesText(object)}, query);
    default:
      return VisitCaptured(object, steps, query);
  }
}

// Here and for floats, whatever may be a card number or a copy is left to the walker.
Verdict LiveSource::VisitInt(PyObject* object, const Query& query) {
  const std::optional<int64_t> number = cpython::SmallInt(object);
  if (!number || IsCopy(secrets_, *number) || (*number > UINT32_MAX && IsCardNumber(*number))) {
    return VisitCaptured(object, {}, query);
  }
  return query.visit(Describe(object, ValueKind::kInt, *number, query.need));
}

Verdict LiveSource::VisitFloat(PyObject* object, const Query& query) {
  const double number = PyFloat_AS_DOUBLE(object);
  if (number > UINT32_MAX || IsCopy(secrets_, std::bit_cast<int64_t>(number))) {
    return VisitCaptured(object, {}, query);
  }
  Datum datum = Describe(object, ValueKind::kFloat, 0, query.need);
  datum.real = number;
  return query.visit(datum);
}

Verdict LiveSource::VisitString(PyObject* string, const Query& query) {
  const std::optional<std::string_view> ascii = cpython::AsciiText(string);
  return ascii ? VisitText(string, ValueKind::kStr, {*ascii}, query)
               : VisitWideString(string, query);
}

[[gnu::noinline]] Verdict LiveSource::VisitWideString(PyObject* string, const Query& query) {
  std::array<char, kMaxWideText> buffer;
  const size_t wanted = query.need == Need::kContent ? buffer.size() : policy_.max_string();
  const std::span<char> room(buffer.data(), std::min(wanted + kLookahead, buffer.size()));
  return VisitText(string, ValueKind::kStr, cpython::StringText(string, room), query);
}

Verdict LiveSource::VisitText(PyObject* object, ValueKind kind, cpython::Prefix text,
                              const Query& query) {
  if (query.need == Need::kType) return VisitHidden(object, {}, query);
  // A snapshot gives the length of any text whose start is not hidden.
  const bool compared = query.need == Need::kContent && text.whole && text.text.size() <= kMaxText;
  const size_t shown =
      std::min<size_t>(text.text.size(), compared ? kMaxText : policy_.max_string());
  const std::string_view scanned = text.text.substr(0, shown + kLookahead);
  if (!Spend(0)) return query.visit(Datum::Unknown());
  Masks masks;
  policy_.FindSecrets({scanned, text.whole && scanned.size() == text.text.size()}, shown, masks);
  if (kind == ValueKind::kBytes) FindCutSecrets(scanned, masks);
  if (masks.empty() && secrets_ != nullptr) {
    secrets_->FindCopies(scanned, masks);
    if (!masks.empty()) Doubt();
  }
  // The work that is left must not tell a secret's length.
  Spend(masks.empty() ? shown / condition::kBytesPerStep : kMaxText / condition::kBytesPerStep / 4);
  if (!masks.empty()) return VisitHidden(object, {}, query);
  const size_t length = kind == ValueKind::kStr ? cpython::StringLength(object) : text.text.size();
  Datum datum = Describe(object, kind, static_cast<int64_t>(length), query.need);
  datum.cut = !compared;
  datum.text = scanned;
  return query.visit(datum);
}

Verdict LiveSource::VisitContainer(PyObject* object, Shape shape, const Query& query) {
  const size_t length = HasFields(shape)        ? 0
                        : shape == Shape::kDict ? cpython::DictSize(object)
                                                : ItemCount(object, shape);
  return query.visit(
      Describe(object, ContainerKind(shape), static_cast<int64_t>(length), query.need));
}

[[gnu::noinline]] Verdict LiveSource::VisitCaptured(PyObject* object, Steps steps,
                                                    const Query& query) {
  std::array<std::byte, 2048> out;
  Value value;
  if (!Spend(kStepsPerRead) || !CaptureOne(object, out, value))
    return query.visit(Datum::Unknown());
  if (value.redaction == Redaction::kCopy) Doubt();
  if (!steps.empty()) return AnyBelow(value, {steps.front().pattern, steps.size()}, query.visit);
  Datum datum = condition::ToDatum(value);
  if (datum.kind != ValueKind::kUnknown) datum.overrides = OverridesOf(Py_TYPE(object), datum.kind);
  datum.handle = object;
  return query.visit(datum);
}

// Apart, so that the walker is off the stack before the visit.
[[gnu::noinline]] bool LiveSource::CaptureOne(PyObject* object, std::span<std::byte> out,
                                              Value& value) const {
  Reader reader(*this, out);
  Siblings siblings;
  if (!reader.walker.WriteRoot({}, object, siblings)) return false;
  std::string_view encoded(reinterpret_cast<const char*>(out.data()),
                           reader.walker.writer().size());
  return TakeValue(encoded, value);
}

}  // namespace frametap::capture
