#include "agent/cpython/variables.h"

#include <atomic>

#include <opcode.h>

#include <algorithm>

#include "agent/cpython/objects.h"

namespace frametap::cpython {
namespace {

Variable Unwrap(PyObject* name, PyObject* cell) {
  if (cell == nullptr || !PyCell_Check(cell)) return {name, cell};
#ifdef Py_GIL_DISABLED
  // PyCell_GET takes a lock, which the crash handler cannot.
  return {name, std::atomic_ref(reinterpret_cast<PyCellObject*>(cell)->ob_ref).load(), cell};
#else
  return {name, PyCell_GET(cell)};
#endif
}

}  // namespace

Ref Variable::Held() const {
  if (shared_cell != nullptr) return Ref(PyCell_Get(shared_cell));
  return Ref(value != nullptr ? NewRef(value) : nullptr);
}

#if PY_VERSION_HEX < 0x030B0000

int VariableCount(const PyCodeObject* code) {
  return static_cast<int>(code->co_nlocals + PyTuple_GET_SIZE(code->co_cellvars) +
                          PyTuple_GET_SIZE(code->co_freevars));
}

PyObject* VariableName(const PyCodeObject* code, int index) {
  if (index < code->co_nlocals) return PyTuple_GET_ITEM(code->co_varnames, index);
  const Py_ssize_t cell = index - code->co_nlocals;
  const Py_ssize_t free = cell - PyTuple_GET_SIZE(code->co_cellvars);
  return free < 0 ? PyTuple_GET_ITEM(code->co_cellvars, cell)
                  : PyTuple_GET_ITEM(code->co_freevars, free);
}

// An argument that is also a cell has two slots, of which the first is empty.
Variable VariableOf(const Frame* frame, int index) {
  const PyCodeObject* code = CodeOf(frame);
  PyObject* slot = SlotOf(frame, index);
  PyObject* name = VariableName(code, index);
  return index < code->co_nlocals ? Variable{name, slot} : Unwrap(name, slot);
}

#else

int VariableCount(const PyCodeObject* code) { return code->co_nlocalsplus; }

PyObject* VariableName(const PyCodeObject* code, int index) {
  return PyTuple_GET_ITEM(code->co_localsplusnames, index);
}

Variable VariableOf(const Frame* frame, int index) {
  constexpr int kCell = 0x40;  // CO_FAST_CELL and CO_FAST_FREE, whose header is not for C++.
  constexpr int kFree = 0x80;
  const PyCodeObject* code = CodeOf(frame);
  PyObject* name = VariableName(code, index);
  PyObject* slot = SlotOf(frame, index);
  const int kind = static_cast<unsigned char>(PyBytes_AS_STRING(code->co_localspluskinds)[index]);
  if ((kind & (kCell | kFree)) == 0) return {name, slot};
  if (IsComplete(frame)) return Unwrap(name, slot);
  // The code's first instructions have yet to wrap arguments in cells and copy in the closure.
  if ((kind & kFree) == 0) return {name, slot};
  PyObject* closure = PyFunction_GET_CLOSURE(FunctionOf(frame));
  const int position = index - (code->co_nlocalsplus - code->co_nfreevars);
  return Unwrap(name, PyTuple_GET_ITEM(closure, position));
}

#endif

bool HasArgument(const PyCodeObject* code, std::string_view name) {
  for (int index = 0; index < code->co_argcount; ++index) {
    if (IsString(VariableName(code, index), name)) return true;
  }
  return false;
}

void ForEachGlobalName(PyCodeObject* code, const std::function<void(PyObject* name)>& visit) {
#if PY_VERSION_HEX < 0x030B0000
  const Ref bytecode(NewRef(code->co_code));
  constexpr int kFlagBits = 0;
#else
  const Ref bytecode(PyCode_GetCode(code));  // With specialisation and instrumentation undone.
  constexpr int kFlagBits = 1;
#endif
  if (!bytecode) {
    PyErr_Clear();
    return;
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(PyBytes_AS_STRING(bytecode.get()));
  Py_ssize_t argument = 0;
  for (Py_ssize_t at = 0; at + 1 < PyBytes_GET_SIZE(bytecode.get()); at += 2) {
    argument = (argument & 0xffffff) << 8 | bytes[at + 1];
    if (bytes[at] == EXTENDED_ARG) continue;
    const Py_ssize_t index = bytes[at] == LOAD_NAME ? argument : argument >> kFlagBits;
    if ((bytes[at] == LOAD_GLOBAL || bytes[at] == LOAD_NAME) &&
        index < PyTuple_GET_SIZE(code->co_names)) {
      visit(PyTuple_GET_ITEM(code->co_names, index));
    }
    argument = 0;
  }
}

}  // namespace frametap::cpython
