// What names say about values, and the memory of what was hidden.
#include "agent/capture/walker.h"

#include <bit>

#include "agent/capture/forms.h"

namespace frametap::capture {
namespace {

// Something found in or beside other text is only a guess at a secret. If it is short, hiding its
// copies would hide common words.
constexpr size_t kMinGuessedSecret = 6;

// The text of an ASCII string or of bytes; else empty.
std::string_view NameText(PyObject* object) {
  if (PyUnicode_Check(object)) return cpython::AsciiText(object).value_or("");
  return PyBytes_Check(object) ? cpython::BytesText(object) : "";
}

}  // namespace

NameClass Walker::ReadName(std::string_view name) const { return policy_.FactsOf(name).name; }

NameClass Walker::ReadOtherKey(PyObject* key, StepForm string_form, size_t position,
                               StepView& step) {
  const TypeFacts type = policy_.FactsOf(Py_TYPE(key));
  bool showable = false;
  NameClass name = NameClass::kPlain;
  if (PyUnicode_Check(key)) {
    const cpython::Prefix text = cpython::StringText(key, key_buffer_);
    step = {string_form, 0, text.text.substr(0, kMaxKeyBytes)};
    showable = text.whole && text.text.size() <= kMaxKeyBytes;
    name = ReadName(step.text);
  } else {
    TextBuffer literal(key_buffer_);
    // A named tuple may have a secret field, which its literal would show.
    showable = type.shape != Shape::kNamedTuple && FormatLiteral(key, literal);
    step = {StepForm::kLiteralKey, 0, literal.text()};
    // `os.environ` has bytes for keys; settings often have tuples or enums.
    if (type.shape == Shape::kEnum) {
      TextBuffer member(text_buffer_);
      if (FormatValue(key, type.shape, member)) name = ReadName(member.text());
    } else if (type.shape == Shape::kBytes) {
      name = ReadName(cpython::BytesText(key).substr(0, kMaxKeyBytes));
    } else if (type.shape == Shape::kTuple) {
      name = ReadName(step.text);
    }
  }
  Masks masks;
  policy_.FindSecrets({step.text}, step.text.size(), masks);
  RememberMasked(step.text, masks);
  // An attribute's name is part of the program, even if some password happens to spell it.
  if (mode_.find_copies && step.form != StepForm::kAttr) secrets_.FindCopies(step.text, masks);
  if (!showable || type.secret || !masks.empty()) {
    step = {StepForm::kOpaqueKey, static_cast<int64_t>(position), cpython::ShortName(Py_TYPE(key))};
  }
  return name;
}

NameClass Walker::Relate(Siblings& siblings, NameClass name, PyObject* value) const {
  if (name == NameClass::kLabel) siblings.labelled |= IsSecretLabel(value, false);
  const bool labelled = name == NameClass::kLabelled && siblings.labelled;
  return labelled ? NameClass::kSecretUnlessNumber : name;
}

bool Walker::IsSecretLabel(PyObject* label, bool flag) const {
  constexpr size_t kMaxLabelBytes = 64;
  const std::string_view text = NameText(label);
  if (text.empty() || text.size() > kMaxLabelBytes || (flag && text.front() != '-')) return false;
  return IsSecret(ReadName(text)) && policy_.names().IsSecretLabel(text);
}

void Walker::Remember(PyObject* value) {
  constexpr int kMaxDepth = 3;
  size_t budget = 64;
  RememberInside(value, true, kMaxDepth, budget);
}

// A secret object has harmless parts too, such as a user's name. Only those that are `certain`, by
// their own name, are remembered however short they are.
void Walker::RememberInside(PyObject* value, bool certain, int depth, size_t& budget) {
  const Shape shape = policy_.FactsOf(Py_TYPE(value)).shape;
  const auto add_text = [&](std::string_view text) {
    if (certain || text.size() >= kMinGuessedSecret) secrets_.AddText(text);
  };
  if (shape <= Shape::kBool || IsSymbol(shape)) return;
  if (shape == Shape::kStr) return add_text(cpython::StringText(value, text_buffer_).text);
  if (shape == Shape::kBytes) return add_text(cpython::BytesText(value));
  if (shape == Shape::kInt || shape == Shape::kFloat) {
    if (!certain) return;
    const auto number = shape == Shape::kInt ? cpython::SmallInt(value)
                                             : std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(value));
    if (number) return secrets_.AddNumber(*number);
  }
  if (shape == Shape::kMappingProxy) {
    PyObject* mapping = cpython::As<cpython::Holder>(value).held;
    if (depth > 0) RememberInside(mapping, certain, depth - 1, budget);
    return;
  }
  // There is one empty tuple, and it is no secret.
  if (shape == Shape::kTuple && Py_SIZE(value) == 0) return;
  if (secrets_.HasObject(value, Py_TYPE(value))) return;
  // What a secret object merely refers to, such as a user or a session, is not secret itself.
  if (!certain && HasFields(shape)) return;
  secrets_.AddObject(value, Py_TYPE(value));
  const cpython::ObjectLock lock(value);
  if (!lock) return;
  if (IsBytes(shape)) return add_text(BytesOf(value, shape).value_or(""));
  if (!HasChildren(shape)) {
    TextBuffer form(text_buffer_);
    if (shape == Shape::kInt ? FormatInt(value, form) : FormatValue(value, shape, form)) {
      add_text(form.text());
    }
    return;
  }
  if (depth == 0) return;
  const auto child = [&](std::string_view name, PyObject* inner) {
    if (budget == 0) return false;
    --budget;
    const NameClass secrecy = ReadName(name.substr(0, kMaxKeyBytes));
    const bool named = secrecy == NameClass::kSecret || secrecy == NameClass::kLabelled;
    if (inner != nullptr) RememberInside(inner, named, depth - 1, budget);
    return true;
  };
  if (shape == Shape::kDict) {
    cpython::ForEachEntry(cpython::DictEntries(value), [&](PyObject* key, PyObject* inner) {
      return child(NameText(key), inner);
    });
  } else if (shape <= Shape::kSet) {
    ForEachItem(value, shape, [&](PyObject* item) { return child("", item); });
  } else {
    ForEachField(value, shape, [&](const Field& field) {
      return child(field.key == nullptr ? field.name : NameText(field.key), field.value);
    });
  }
}

void Walker::RememberMasked(std::string_view text, const Masks& masks) {
  for (const auto [begin, end] : masks.spans()) {
    if (end - begin >= kMinGuessedSecret) secrets_.AddText(text.substr(begin, end - begin));
  }
}

void Walker::NoteSeam(std::string_view text, size_t cut) {
  const size_t before = std::min(cut, Secrets::kPieceSize - 1);
  const std::string_view seam = text.substr(cut - before, before + Secrets::kPieceSize - 1);
  if (seams_size_ + seam.size() <= seams_.size()) seam.copy(&seams_[seams_size_], seam.size());
  seams_size_ += seam.size();
}

bool Walker::MayHaveMissedCopies() const {
  if (mode_.find_copies) return secrets_.size() != known_secrets_;
  if (secrets_.size() == 0) return false;
  return secrets_.values() != known_values_ || seams_size_ > seams_.size() ||
         secrets_.MayBeIn({seams_.data(), seams_size_}) ||
         secrets_.MayBeIn({reinterpret_cast<const char*>(out_.data()), writer_.size()});
}

}  // namespace frametap::capture
