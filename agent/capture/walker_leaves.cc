// Numbers, text, and the other values that have no children of their own.
#include "agent/capture/walker.h"

#include <algorithm>
#include <cmath>

#include "agent/capture/forms.h"
#include "agent/capture/secret_text.h"
#include "proto/model/value_display.h"

namespace frametap::capture {
namespace {

using cpython::As;

bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

std::string_view SymbolType(Shape shape) {
  if (shape == Shape::kClass) return "class";
  return shape == Shape::kFunction ? "function" : shape == Shape::kMethod ? "method" : "module";
}

// Calls `add(std::string_view)` with the pieces of `text` and the masks between them.
template <typename Add>
void ForEachPiece(std::string_view text, bool characters, const Masks& masks, Add add) {
  size_t at = 0;
  for (const Masks::Span span : masks.spans()) {
    if (span.begin >= text.size()) break;
    size_t begin = std::max<size_t>(span.begin, at);
    while (characters && begin > at && begin < text.size() && IsContinuation(text[begin])) --begin;
    add(text.substr(at, begin - at));
    add(kMask);
    at = std::clamp<size_t>(span.end, at, text.size());
    while (characters && at < text.size() && IsContinuation(text[at])) ++at;
  }
  add(text.substr(at));
}

// The type code of an `array.array`. The base's own slots cannot have been overridden.
std::string_view TypeCode(PyObject* array) {
  const PyTypeObject* base = Py_TYPE(array);
  while (base->tp_base != &PyBaseObject_Type) base = base->tp_base;
  Py_buffer view;
  base->tp_as_buffer->bf_getbuffer(array, &view, PyBUF_FORMAT);
  base->tp_as_buffer->bf_releasebuffer(array, &view);
  Py_DECREF(view.obj);
  return view.format;
}

}  // namespace

bool Walker::WriteHidden(ValueHead& head, Redaction reason) {
  if (head.type.empty()) head.type = TypeName({head});
  return writer_.Empty({head.step, ValueKind::kUnknown, head.type, Omission::kNone, reason});
}

bool Walker::WriteLeaf(ValueHead& head, PyObject* value, Shape shape) {
  switch (shape) {
    case Shape::kNone:
      head.kind = ValueKind::kNone;
      return writer_.Empty(head);
    case Shape::kBool:
      head.kind = ValueKind::kBool;
      return writer_.Integer(head, value == Py_True ? 1 : 0);
    case Shape::kInt:
      return WriteInt(head, value);
    case Shape::kFloat:
      return WriteFloat(head, PyFloat_AS_DOUBLE(value));
    case Shape::kNumpyScalar:
      return WriteNumpyScalar(head, value);
    case Shape::kStr:
      return WriteString(head, value);
    case Shape::kBytes:
      head.kind = ValueKind::kBytes;
      return WriteText(head, {cpython::BytesText(value)}, Py_SIZE(value));
    default:
      break;
  }
  if (secrets_.HasObject(value, Py_TYPE(value))) return WriteHidden(head, Redaction::kCopy);
  // Symbols are shared by every thread, and their names do not change.
  std::optional<cpython::ObjectLock> lock;
  if (IsSymbol(shape) || lock.emplace(value)) {
    if (shape == Shape::kNumpyArray || shape == Shape::kArray)
      return WriteArray(head, value, shape);
    TextBuffer form(text_buffer_);
    if (IsBytes(shape)) {
      head.kind = ValueKind::kBytes;
      if (const auto bytes = BytesOf(value, shape)) return WriteText(head, {*bytes}, bytes->size());
    } else if (FormatValue(value, shape, form)) {
      const std::string_view text = form.text();
      head.kind = IsSymbol(shape)            ? ValueKind::kSymbol
                  : shape == Shape::kDecimal ? ValueKind::kNumber
                                             : ValueKind::kText;
      if (IsSymbol(shape) && shape != Shape::kEnum) head.type = SymbolType(shape);
      const size_t length = text.size() - std::ranges::count_if(text, IsContinuation);
      return WriteText(head, {text}, length, shape == Shape::kPath || shape == Shape::kDecimal);
    }
  }
  head.kind = ValueKind::kUnknown;
  head.omission = Omission::kUnreadable;
  return writer_.Empty(head);
}

bool Walker::WriteInteger(ValueHead& head, int64_t number) {
  head.kind = ValueKind::kInt;
  if (secrets_.HasNumber(number)) return WriteHidden(head, Redaction::kCopy);
  if (number > UINT32_MAX && IsCardNumber(number)) return WriteHidden(head, Redaction::kShape);
  return writer_.Integer(head, number);
}

bool Walker::WriteInt(ValueHead& head, PyObject* value) {
  if (const auto number = cpython::SmallInt(value)) return WriteInteger(head, *number);
  head.kind = ValueKind::kNumber;
  if (secrets_.HasObject(value, Py_TYPE(value))) return WriteHidden(head, Redaction::kCopy);
  const size_t room = std::min<size_t>(text_buffer_.size(), std::max(policy_.max_string(), 64U));
  TextBuffer digits({text_buffer_.data(), room});
  if (FormatInt(value, digits)) return WriteText(head, {digits.text()}, digits.text().size());
  TextBuffer hex({text_buffer_.data(), room});
  const size_t length = FormatHex(value, hex);
  if (hex.overflowed()) head.omission = Omission::kString;
  return WriteText(head, {hex.text()}, length);
}

bool Walker::WriteFloat(ValueHead& head, double number) {
  head.kind = ValueKind::kFloat;
  if (secrets_.HasNumber(std::bit_cast<int64_t>(number)))
    return WriteHidden(head, Redaction::kCopy);
  if (number > 1e12 && number < 1e16 && number == std::floor(number) &&
      IsCardNumber(static_cast<int64_t>(number))) {
    return WriteHidden(head, Redaction::kShape);
  }
  return writer_.Real(head, number);
}

bool Walker::WriteNumpyScalar(ValueHead& head, PyObject* value) {
  using cpython::NumpyScalar;
  const PyTypeObject* base = Py_TYPE(value);
  while (!cpython::IsNative(base)) base = base->tp_base;
  const std::string_view type = cpython::ShortName(base);
  if (type == "float32") return WriteFloat(head, As<NumpyScalar<float>>(value).value);
  if (type == "int32") return WriteInteger(head, As<NumpyScalar<int32_t>>(value).value);
  if (type == "int64") return WriteInteger(head, As<NumpyScalar<int64_t>>(value).value);
  head.kind = ValueKind::kBool;
  return writer_.Integer(head, As<NumpyScalar<uint8_t>>(value).value);
}

bool Walker::WriteArray(ValueHead& head, PyObject* array, Shape shape) {
  std::span<const Py_ssize_t> dimensions = {&As<PyVarObject>(array).ob_size, 1};
  std::string_view dtype;
  if (shape == Shape::kNumpyArray) {
    const auto& fields = As<cpython::NumpyArray>(array);
    dimensions = {fields.dimensions, static_cast<size_t>(fields.dimension_count)};
    dtype = cpython::ShortName(fields.dtype->scalar_type);
  } else {
    dtype = TypeCode(array);
  }
  head.kind = ValueKind::kObject;
  const size_t need = 2 * ValueWriter::kNodeOverhead + dtype.size() + 16 * dimensions.size();
  const bool too_deep = level_ + 3 > kMaxValueDepth;
  const bool fits = writer_.RoomForText(head) >= need;
  const ValueWriter::Container object = writer_.Open(head);
  if (!object) return false;
  if (too_deep || !fits) {
    size_cuts_ += fits ? 0 : 1;
    writer_.Close(object, 2, too_deep ? Omission::kDepth : Omission::kSize);
    return true;
  }
  const ValueWriter::Container tuple = writer_.Open({StepView::Attr("shape"), ValueKind::kTuple});
  int64_t index = 0;
  for (const Py_ssize_t size : dimensions) {
    writer_.Integer({StepView::Index(index++), ValueKind::kInt}, size);
  }
  writer_.Close(tuple, dimensions.size());
  writer_.Text({StepView::Attr("dtype"), ValueKind::kStr}, dtype, dtype.size());
  writer_.Close(object, 2);
  return true;
}

bool Walker::WriteString(ValueHead& head, PyObject* string) {
  head.kind = ValueKind::kStr;
  const size_t length = cpython::StringLength(string);
  if (const auto ascii = cpython::AsciiText(string)) {
    const bool plain = length <= policy_.max_string() && !mode_.find_copies &&
                       !policy_.has_patterns() && !MayHoldSecret(*ascii);
    return (plain && writer_.Text(head, *ascii, length)) || WriteText(head, {*ascii}, length);
  }
  // Encode only what can be shown or scanned. If that is a lot, borrow the far end of the output.
  const size_t wanted = std::min<size_t>(4 * length, policy_.max_string() + kLookahead) + 8;
  const size_t spare = std::min(wanted, (out_.size() - writer_.size()) / 2);
  if (spare <= text_buffer_.size()) {
    const auto buffer = std::span(text_buffer_).first(std::min(wanted, text_buffer_.size()));
    return WriteText(head, cpython::StringText(string, buffer), length);
  }
  const std::span<char> buffer(reinterpret_cast<char*>(out_.last(spare).data()), spare);
  const size_t limit = writer_.limit();
  writer_.set_limit(std::min(limit, out_.size() - spare));
  const bool written = WriteText(head, cpython::StringText(string, buffer), length);
  writer_.set_limit(limit);
  std::ranges::fill(buffer, '\0');
  return written;
}

bool Walker::WriteText(ValueHead& head, cpython::Prefix text, size_t length, bool free_form) {
  const std::string_view all = text.text;
  const size_t scannable = text.whole ? all.size() : all.size() - std::min(all.size(), kLookahead);
  const size_t room = std::min(scannable, writer_.RoomForText(head));
  // A name, a date or a number makes no sense cut short.
  const size_t most =
      head.kind <= ValueKind::kBytes ? policy_.max_string() : std::max(policy_.max_string(), 64U);
  size_t shown = std::min(room, most);
  if (shown < all.size() || !text.whole) [[unlikely]] {
    head.omission = shown == most ? Omission::kString : Omission::kSize;
    size_cuts_ += shown == most ? 0 : 1;
    if (head.kind != ValueKind::kBytes) {
      while (shown > 0 && IsContinuation(all[shown])) --shown;
    }
    text = {all.substr(0, shown + kLookahead), text.whole && all.size() <= shown + kLookahead};
    NoteSeam(all, shown);
  }
  if (head.kind == ValueKind::kSymbol) return writer_.Text(head, all.substr(0, shown), length);
  Masks masks;
  if (free_form) {
    policy_.FindSecrets(text, shown, masks);
  } else {
    policy_.FindPatterns(text, masks);
  }
  if (!masks.empty()) RememberMasked(text.text, masks);
  if (head.kind == ValueKind::kBytes) FindCutSecrets(text.text, masks);
  if (mode_.find_copies) secrets_.FindCopies(text.text, masks);
  if (masks.empty() || masks.spans().front().begin >= shown) [[likely]] {
    return writer_.Text(head, all.substr(0, shown), length);
  }
  const Masks::Span first = masks.spans().front();
  if (first.begin == 0 && first.end >= text.text.size()) return WriteHidden(head, masks.reason());
  return WriteMasked(head, all.substr(0, shown), length, masks);
}

bool Walker::WriteMasked(ValueHead& head, std::string_view shown, size_t length,
                         const Masks& masks) {
  const bool characters = head.kind != ValueKind::kBytes;
  // A mask can be longer than what it hides, so keep the pieces that fit.
  const size_t room = writer_.RoomForText(head);
  size_t needed = 0;
  size_t size = 0;
  ForEachPiece(shown, characters, masks, [&](std::string_view piece) {
    needed += piece.size();
    if (needed <= room) size = needed;
  });
  if (size < needed) {
    head.omission = Omission::kSize;
    ++size_cuts_;
  }
  head.redaction = masks.reason();
  char* text = writer_.ReserveText(head, size, length);
  if (text == nullptr) return false;
  TextBuffer out({text, size});
  ForEachPiece(shown, characters, masks, [&out](std::string_view piece) { out.Add(piece); });
  return true;
}

}  // namespace frametap::capture
