// How captured values are shown, in the CLI and in Python alike. All text is valid UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "proto/model/values.h"

namespace frametap {

// "int", "Order". Not escaped.
std::string_view TypeName(const Value& value);

// One line that is safe on a terminal, without the value's children:
//   7    'abc'    'abc'... <900 characters, cut: max_string>    <str, redacted: name>
//   Decimal('1.50')    Color.RED    <list, 3 items>    <Order, 7 fields, cut: depth>
std::string DisplayText(const Value& value);

// Whether a flat listing, from path text to value, has an entry for this value. A container that
// is whole and not empty has none, as its children stand for it, unless it is an exception.
bool IsListed(const Value& value);

// The entry in a flat listing for any value but None, a bool, an int or a float, which stay what
// they are. Text comes without quotes or escapes; the rest is as DisplayText() has it.
std::string PlainText(const Value& value);

// The same entry as JSON. Numbers are numbers, but for NaN and the infinities, which are strings.
std::string JsonText(const Value& value);

// "depth", "max_items"; "name", "shape". Empty for kNone.
std::string_view ReasonName(Omission omission);
std::string_view ReasonName(Redaction redaction);

}  // namespace frametap
