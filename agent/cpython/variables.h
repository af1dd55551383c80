// A frame's variables, read from its slots. Unlike `f_locals`, this keeps nothing alive and writes
// nothing back. Needs the GIL.
#pragma once

#include "agent/cpython/frames.h"

#include <functional>
#include <string_view>

namespace frametap::cpython {

// All are borrowed.
struct Variable {
  PyObject* name;
  PyObject* value;  // Null if unbound. A cell is unwrapped.
  // Set only without a GIL, where another thread may rebind the cell and free `value` at any time.
  PyObject* shared_cell = nullptr;

  // The value as it is now, kept alive.
  Ref Held() const;
};

// Arguments, locals, cells and free variables.
int VariableCount(const PyCodeObject* code);

// Whether one of the code's positional arguments has that name.
bool HasArgument(const PyCodeObject* code, std::string_view name);

PyObject* VariableName(const PyCodeObject* code, int index);

// Also right for a frame that has not begun.
Variable VariableOf(const Frame* frame, int index);

// Calls `visit` for each name that the code loads as a global or builtin. Unlike
// `co_names`, that leaves out attributes. A name may come more than once.
void ForEachGlobalName(PyCodeObject* code, const std::function<void(PyObject* name)>& visit);

}  // namespace frametap::cpython
