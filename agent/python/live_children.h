// An object's children as strong references, for code that may run Python while it uses them.
// Needs the GIL. A failure sets an exception.
#pragma once

#include "agent/cpython/python.h"

#include <cstddef>
#include <vector>

#include "agent/capture/shape.h"
#include "proto/model/access_path.h"

namespace frametap::python {

// The same child of two objects. One side is null if it has no such child.
struct ChildPair {
  AccessStep Step(bool missing) const;

  StepForm form;  // kAttr, kIndex, or kStringKey for any key.
  size_t position;
  cpython::Ref key;
  cpython::Ref a;
  cpython::Ref b;
};

// Whether two values are surely equal, as far as a glance tells.
bool PlainlyEqual(PyObject* a, PyObject* b);

// Appends the pairs that are not plainly equal: in the order of `a`, then those that only `b` has.
// Both objects have this shape.
bool PairChildren(PyObject* a, PyObject* b, capture::Shape shape, std::vector<ChildPair>& pairs);

}  // namespace frametap::python
