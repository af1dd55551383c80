// The text of values that are not strings, worked out from their memory instead of by `str()`.
// The rules of agent/cpython/objects.h apply. Each function returns false if it has no text to
// give.
#pragma once

#include "agent/cpython/python.h"

#include <cstddef>
#include <optional>
#include <string_view>

#include "agent/capture/shape.h"
#include "agent/capture/text_buffer.h"

namespace frametap::capture {

// For a shape that HasForm() or IsSymbol().
bool FormatValue(PyObject* object, Shape shape, TextBuffer& out);

// In decimal, which takes quadratic time: so only if it fits, and up to 4,300 digits as in Python.
bool FormatInt(PyObject* integer, TextBuffer& out);

// As many leading hexadecimal digits as fit. Returns the size of the whole text.
size_t FormatHex(PyObject* integer, TextBuffer& out);

// The canonical text of a literal (proto/model/value_literal.h).
bool FormatLiteral(PyObject* object, TextBuffer& out);

// For a shape that IsBytes(). Nothing if it is closed, or its memory is not plainly readable.
std::optional<std::string_view> BytesOf(PyObject* object, Shape shape);

}  // namespace frametap::capture
