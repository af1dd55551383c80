// Numbers and literals.
#include "agent/capture/forms.h"

#include <array>
#include <bit>

#include "agent/cpython/objects.h"
#include "proto/model/value_literal.h"
#include "proto/model/value_quoting.h"

namespace frametap::capture {
namespace {

size_t BitLength(std::span<const digit> digits) {
  return digits.empty() ? 0 : (digits.size() - 1) * PyLong_SHIFT + std::bit_width(digits.back());
}

void AddQuoted(char32_t character, bool in_bytes, TextBuffer& out) {
  char text[kMaxQuotedCharacter];
  out.Add({text, QuoteCharacter(character, in_bytes, text)});
}

bool FormatNested(PyObject* object, size_t nesting, TextBuffer& out) {
  if (object == Py_None || PyBool_Check(object)) {
    out.Add(object == Py_None ? "None" : object == Py_True ? "True" : "False");
  } else if (PyLong_Check(object)) {
    return FormatInt(object, out);
  } else if (PyUnicode_Check(object)) {
    out.Add("'");
    for (size_t i = 0; i < cpython::StringLength(object) && !out.overflowed(); ++i) {
      AddQuoted(PyUnicode_READ_CHAR(object, static_cast<Py_ssize_t>(i)), false, out);
    }
    out.Add("'");
  } else if (PyBytes_Check(object)) {
    out.Add("b'");
    for (const char byte : cpython::BytesText(object).substr(0, out.room())) {
      AddQuoted(static_cast<uint8_t>(byte), true, out);
    }
    out.Add("'");
  } else if (PyFloat_Check(object)) {
    char text[kMaxFloatText];
    out.Add({text, FormatFloat(PyFloat_AS_DOUBLE(object), text)});
  } else if (PyTuple_Check(object) && nesting < kMaxLiteralNesting) {
    out.Add("(");
    std::string_view separator;
    for (PyObject* item : cpython::SequenceItems(object)) {
      if (!FormatNested(item, nesting + 1, out.Add(separator))) return false;
      separator = ", ";
    }
    out.Add(Py_SIZE(object) == 1 ? ",)" : ")");
  } else {
    return false;
  }
  return !out.overflowed();
}

}  // namespace

bool FormatInt(PyObject* integer, TextBuffer& out) {
  if (const auto small = cpython::SmallInt(integer)) return !out.AddNumber(*small).overflowed();
  constexpr uint32_t kBase = 1'000'000'000;
  constexpr size_t kMaxBits = 14'280;
  const auto [negative, digits] = cpython::DigitsOf(integer);
  // A decimal digit holds under 10/3 bits.
  if (BitLength(digits) > kMaxBits || !out.Expect(BitLength(digits) * 3 / 10)) return false;
  std::array<uint32_t, kMaxBits / 29 + 1> groups;
  size_t count = 0;
  for (size_t i = digits.size(); i-- > 0;) {
    uint64_t carry = digits[i];
    for (uint32_t& group : std::span(groups).first(count)) {
      carry += uint64_t{group} << PyLong_SHIFT;
      group = carry % kBase;
      carry /= kBase;
    }
    for (; carry != 0; carry /= kBase) groups[count++] = carry % kBase;
  }
  out.Add(negative ? "-" : "");
  for (size_t i = count; i-- > 0;) out.AddNumber(groups[i], i + 1 == count ? 0 : 9);
  return !out.overflowed();
}

size_t FormatHex(PyObject* integer, TextBuffer& out) {
  const auto [negative, digits] = cpython::DigitsOf(integer);
  const std::string_view prefix = negative ? "-0x" : "0x";
  out.Add(prefix);
  const size_t count = (BitLength(digits) + 3) / 4;
  for (size_t i = count; i-- > 0 && !out.overflowed();) {
    const size_t index = 4 * i / PyLong_SHIFT;
    const uint64_t above = index + 1 < digits.size() ? digits[index + 1] : 0;
    out.AddNumber((above << PyLong_SHIFT | digits[index]) >> (4 * i % PyLong_SHIFT) & 0xF, 0, 16);
  }
  return prefix.size() + count;
}

bool FormatLiteral(PyObject* object, TextBuffer& out) { return FormatNested(object, 0, out); }

}  // namespace frametap::capture
