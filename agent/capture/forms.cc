// The standard library's value types, and the names of things.
#include "agent/capture/forms.h"

#include <cmath>
#include <cstdlib>

#include "agent/capture/children.h"
#include "proto/model/value_literal.h"

namespace frametap::capture {
namespace {

using cpython::As;

constexpr size_t kMaxNameBytes = 512;

bool AddString(PyObject* string, TextBuffer& out) {
  if (string == nullptr || !PyUnicode_Check(string)) return false;
  char buffer[kMaxNameBytes];
  const cpython::Prefix text = cpython::StringText(string, buffer);
  return !out.Add(text.text).overflowed() && text.whole;
}

bool IsNativeType(PyObject* object, std::string_view name) {
  return cpython::IsNative(Py_TYPE(object)) && Py_TYPE(object)->tp_name == name;
}

void FormatComplex(PyObject* object, TextBuffer& out) {
  const Py_complex number = As<PyComplexObject>(object).cval;
  char text[kMaxFloatText];
  out.Add({text, FormatFloat(number.real, text)});
  out.Add(std::signbit(number.imag) && !std::isnan(number.imag) ? "" : "+");
  out.Add({text, FormatFloat(number.imag, text)}).Add("j");
}

bool FormatDecimal(const cpython::Decimal& number, TextBuffer& out) {
  using cpython::Decimal;
  out.Add((number.flags & Decimal::kNegative) != 0 ? "-" : "");
  if ((number.flags & (Decimal::kInfinite | Decimal::kNan | Decimal::kSignalingNan)) != 0) {
    out.Add((number.flags & Decimal::kSignalingNan) != 0 ? "s" : "");
    out.Add((number.flags & Decimal::kInfinite) != 0 ? "Infinity" : "NaN");
    return true;
  }
  char buffer[kMaxNameBytes];
  TextBuffer coefficient(buffer);
  for (int64_t i = number.word_count; i-- > 0;) {
    coefficient.AddNumber(number.words[i], i + 1 == number.word_count ? 0 : Decimal::kWordDigits);
    if (coefficient.overflowed()) return false;
  }
  const std::string_view digits = coefficient.text();
  const int64_t before_point = number.exponent + std::ssize(digits);
  const bool scientific = number.exponent > 0 || before_point <= -6;
  const int64_t point = scientific ? 1 : before_point;
  if (point <= 0) {
    out.Add(std::string_view("0.00000").substr(0, 2 - point)).Add(digits);
  } else {
    out.Add(digits.substr(0, point)).Add(point < std::ssize(digits) ? "." : "");
    out.Add(digits.substr(point));
  }
  if (scientific) out.Add(before_point > 0 ? "E+" : "E").AddNumber(before_point - 1);
  return true;
}

void AddDate(PyObject* date, TextBuffer& out) {
  out.AddNumber(PyDateTime_GET_YEAR(date), 4).Add("-").AddNumber(PyDateTime_GET_MONTH(date), 2);
  out.Add("-").AddNumber(PyDateTime_GET_DAY(date), 2);
}

void AddClock(int hour, int hour_width, int minute, int second, int microsecond, TextBuffer& out) {
  out.AddNumber(hour, hour_width).Add(":").AddNumber(minute, 2).Add(":").AddNumber(second, 2);
  if (microsecond != 0) out.Add(".").AddNumber(microsecond, 6);
}

// Only a fixed offset is known without calling the zone; any other is named in brackets.
void AddZone(PyObject* zone, TextBuffer& out) {
  if (zone == nullptr) return;
  if (IsNativeType(zone, "datetime.timezone")) {
    const auto& offset = As<PyDateTime_Delta>(As<cpython::Holder>(zone).held);
    const int seconds = offset.days * 86400 + offset.seconds;
    const int size = std::abs(seconds);
    out.Add(seconds < 0 ? "-" : "+")
        .AddNumber(size / 3600, 2)
        .Add(":")
        .AddNumber(size / 60 % 60, 2);
    if (size % 60 != 0) out.Add(":").AddNumber(size % 60, 2);
    return;
  }
  PyObject* name = IsNativeType(zone, "zoneinfo.ZoneInfo")
                       ? As<cpython::Holder>(zone).held
                       : cpython::FindInClass(Py_TYPE(zone), "zone");  // As pytz has it.
  if (!AddString(name, out.Add("["))) out.Add(cpython::ShortName(Py_TYPE(zone)));
  out.Add("]");
}

void FormatDateTime(PyObject* moment, TextBuffer& out) {
  AddDate(moment, out);
  AddClock(PyDateTime_DATE_GET_HOUR(moment), 2, PyDateTime_DATE_GET_MINUTE(moment),
           PyDateTime_DATE_GET_SECOND(moment), PyDateTime_DATE_GET_MICROSECOND(moment),
           out.Add("T"));
  const auto& fields = As<PyDateTime_DateTime>(moment);
  AddZone(fields.hastzinfo != 0 ? fields.tzinfo : nullptr, out);
}

void FormatTime(PyObject* time, TextBuffer& out) {
  AddClock(PyDateTime_TIME_GET_HOUR(time), 2, PyDateTime_TIME_GET_MINUTE(time),
           PyDateTime_TIME_GET_SECOND(time), PyDateTime_TIME_GET_MICROSECOND(time), out);
  const auto& fields = As<PyDateTime_Time>(time);
  AddZone(fields.hastzinfo != 0 ? fields.tzinfo : nullptr, out);
}

void FormatTimeDelta(const PyDateTime_Delta& span, TextBuffer& out) {
  if (span.days != 0) out.AddNumber(span.days).Add(std::abs(span.days) == 1 ? " day, " : " days, ");
  AddClock(span.seconds / 3600, 1, span.seconds / 60 % 60, span.seconds % 60, span.microseconds,
           out);
}

bool FormatUuid(PyObject* uuid, TextBuffer& out) {
  PyObject* number = FindField(uuid, "int");
  if (number == nullptr || !PyLong_Check(number)) return false;
  const std::span<const digit> digits = cpython::DigitsOf(number).digits;
  if (digits.size() > 128 / PyLong_SHIFT + 1) return false;
  __uint128_t bits = 0;
  for (size_t i = digits.size(); i-- > 0;) bits = bits << PyLong_SHIFT | digits[i];
  char text[] = "00000000-0000-0000-0000-000000000000";
  for (size_t i = sizeof text - 1; i-- > 0;) {
    if (text[i] == '-') continue;
    text[i] = "0123456789abcdef"[static_cast<size_t>(bits & 0xF)];
    bits >>= 4;
  }
  out.Add(text);
  return true;
}

void JoinPath(std::string_view segment, TextBuffer& out) {
  if (segment.starts_with('/')) {
    out.Clear();
    out.Add("/");
  }
  while (!segment.empty()) {
    const std::string_view part = segment.substr(0, segment.find('/'));
    segment.remove_prefix(std::min(part.size() + 1, segment.size()));
    if (part.empty() || part == ".") continue;
    out.Add(out.text().empty() || out.text().ends_with('/') ? "" : "/").Add(part);
  }
}

bool FormatPath(PyObject* path, TextBuffer& out) {
  PyObject* segments = FindField(path, "_raw_paths");
  if (segments == nullptr) segments = FindField(path, "_parts");  // Before 3.12.
  if (segments == nullptr || !PyList_Check(segments)) return false;
  for (PyObject* segment : cpython::SequenceItems(segments)) {
    char buffer[kMaxNameBytes];
    if (!PyUnicode_Check(segment)) return false;
    const cpython::Prefix text = cpython::StringText(segment, buffer);
    if (!text.whole || text.text.size() > out.room()) return false;
    JoinPath(text.text, out);
  }
  if (out.text().empty()) out.Add(".");
  return true;
}

bool FormatEnum(PyObject* member, TextBuffer& out) {
  if (AddString(FindField(member, "_name_"), out)) return true;
  PyObject* flags = FindField(member, "_value_");  // A combination of flags may have no name.
  return flags != nullptr && PyLong_Check(flags) && FormatInt(flags, out);
}

bool FormatFunction(PyObject* function, TextBuffer& out) {
  if (PyFunction_Check(function))
    return AddString(As<PyFunctionObject>(function).func_qualname, out);
  out.Add(PyCFunction_Check(function) ? As<PyCFunctionObject>(function).m_ml->ml_name
                                      : cpython::ShortName(Py_TYPE(function)));
  return true;
}

bool Format(PyObject* object, Shape shape, TextBuffer& out) {
  switch (shape) {
    case Shape::kComplex:
      FormatComplex(object, out);
      return true;
    case Shape::kDecimal:
      return FormatDecimal(As<cpython::Decimal>(object), out);
    case Shape::kDateTime:
      FormatDateTime(object, out);
      return true;
    case Shape::kDate:
      AddDate(object, out);
      return true;
    case Shape::kTime:
      FormatTime(object, out);
      return true;
    case Shape::kTimeDelta:
      FormatTimeDelta(As<PyDateTime_Delta>(object), out);
      return true;
    case Shape::kUuid:
      return FormatUuid(object, out);
    case Shape::kPath:
      return FormatPath(object, out);
    case Shape::kEnum:
      return FormatEnum(object, out);
    case Shape::kClass:
      out.Add(cpython::ShortName(reinterpret_cast<PyTypeObject*>(object)));
      return true;
    case Shape::kFunction:
      return FormatFunction(object, out);
    case Shape::kMethod:
      return FormatFunction(PyMethod_GET_FUNCTION(object), out);
    case Shape::kModule:
      return AddString(FindField(object, "__name__"), out);
    default:
      return false;
  }
}

}  // namespace

bool FormatValue(PyObject* object, Shape shape, TextBuffer& out) {
  return Format(object, shape, out) && !out.overflowed();
}

std::optional<std::string_view> BytesOf(PyObject* object, Shape shape) {
  if (shape == Shape::kBytes) return cpython::BytesText(object);
  if (shape == Shape::kByteArray) {
    return std::string_view(PyByteArray_AS_STRING(object), Py_SIZE(object));
  }
  if (shape == Shape::kBytesIo) {
    const auto& stream = As<cpython::BytesIo>(object);
    if (stream.buffer == nullptr) return std::nullopt;
    return cpython::BytesText(stream.buffer).substr(0, stream.size);
  }
  const auto& memory = As<PyMemoryViewObject>(object);
  // Other memory may be a mapped file or a device, which can fault when it is read.
  const bool readable = (memory.flags & _Py_MEMORYVIEW_RELEASED) == 0 &&
                        (memory.flags & _Py_MEMORYVIEW_C) != 0 && memory.view.obj != nullptr &&
                        (PyBytes_Check(memory.view.obj) || PyByteArray_Check(memory.view.obj));
  if (!readable) return std::nullopt;
  return std::string_view(static_cast<const char*>(memory.view.buf), memory.view.len);
}

}  // namespace frametap::capture
