// Copies Python values into the encoding of proto/model/value_format.h, bounded and redacted.
//
// Capturing needs the GIL. It runs no application code, allocates nothing, keeps no reference and
// leaves any pending exception alone. It uses up to about 50 KB of stack.
#pragma once

#include "agent/cpython/python.h"

#include <cstddef>
#include <span>
#include <string_view>

#include "agent/capture/policy.h"
#include "agent/capture/secrets.h"

namespace frametap::capture {

// Borrowed. The caller keeps the value alive. A null one is written as unreadable.
struct NamedValue {
  std::string_view name;
  PyObject* value;
};

struct ValueList {
  std::span<const NamedValue> roots;
  // Set by Capture(): the part of `out` that holds this list. Empty if there are no roots.
  std::span<const std::byte> encoded;
};

// Writes the lists one after another, and returns the bytes written. Their roots share the smaller
// of `out` and the policy's max_size fairly; each list needs 64 bytes at the least. What is secret
// in one list is hidden in all, and in later captures with the same `secrets`: keep one from a
// call's entry to its exit. `out` must be private, as it holds secrets until this returns.
size_t Capture(const Policy& policy, Secrets& secrets, std::span<ValueList> lists,
               std::span<std::byte> out);

// One list.
size_t Capture(const Policy& policy, Secrets& secrets, std::span<const NamedValue> roots,
               std::span<std::byte> out);
size_t Capture(const Policy& policy, std::span<const NamedValue> roots, std::span<std::byte> out);

}  // namespace frametap::capture
