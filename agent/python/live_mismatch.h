#pragma once

#include "agent/cpython/python.h"

#include <cstddef>
#include <optional>
#include <vector>

#include "proto/model/mismatch.h"

namespace frametap::python {

// Up to `limit` places where two live objects differ, depth first and to any depth. It sees the
// children that a capture would. Unlike a capture it may run application code: keys are hashed, and
// what has no readable parts is compared with `==`. Needs the GIL. A failure sets an exception.
std::optional<std::vector<Mismatch>> DiffObjects(PyObject* a, PyObject* b, size_t limit);

}  // namespace frametap::python
