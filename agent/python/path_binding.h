// `frametap.AccessPath`. Needs the GIL. A failure sets an exception.
#pragma once

#include "agent/cpython/python.h"

#include <optional>
#include <string_view>

#include "proto/model/access_path.h"

namespace frametap::python {

// Needs `load_paths` to have been called, which importing `frametap._paths` does.
cpython::Ref WrapPath(AccessPath path);

// The step for a dict key; nothing, and no exception, if the key is not a literal.
std::optional<AccessStep> StepForKey(PyObject* key);

// From UTF-8 in which lone surrogates may appear.
cpython::Ref DecodeText(std::string_view text);

// Adds `load_paths`. It makes the type, which most processes never need.
bool AddPaths(PyObject* module);

}  // namespace frametap::python
