// `frametap.capture()`. Needs the GIL.
#pragma once

#include "agent/cpython/python.h"

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "agent/capture/policy.h"
#include "proto/model/values.h"

namespace frametap::python {

// The values of a result of `capture()`, borrowed from it; nothing for any other object.
std::optional<Value> CapturedValues(PyObject* object);
// The same, still encoded.
std::optional<std::string_view> CapturedBytes(PyObject* object);

// What `capture()` returns, for the value list that `write` makes under the entered Config.
PyObject* NewCapture(size_t (*write)(const capture::Policy& policy, std::span<std::byte> out));

// Adds `capture`, and `load_capture`, which must be called first. False with an exception set.
bool AddCapture(PyObject* module);

}  // namespace frametap::python
