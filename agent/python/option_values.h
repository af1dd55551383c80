// Option values to and from Python objects. Needs the GIL. A failure sets an exception.
#pragma once

#include "agent/cpython/python.h"

#include <optional>
#include <string_view>

#include "proto/model/option_table.h"

namespace frametap::python {

// What `value` says, as items for OptionSpec::Parse.
std::optional<Strings> OptionItems(const OptionSpec& spec, PyObject* value);

// An immutable str, int, float, tuple or mapping.
cpython::Ref OptionValue(const OptionSpec& spec, const Options& options);

// Text that may hold a file name or a variable, so it need not be UTF-8.
cpython::Ref HostText(std::string_view text);

// Sets ValueError, and returns null.
std::nullptr_t RaiseProblem(std::string_view problem);

}  // namespace frametap::python
