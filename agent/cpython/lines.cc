#include "agent/cpython/lines.h"

#include <algorithm>

#include "agent/cpython/errors.h"

namespace frametap::cpython {
namespace {

#if PY_VERSION_HEX < 0x030A0000

void AddLines(PyCodeObject* code, std::vector<int>& lines) {
  // Pairs of steps: in the bytecode, and in lines.
  const char* table = PyBytes_AS_STRING(code->co_lnotab);
  int line = code->co_firstlineno;
  for (Py_ssize_t at = 0; at + 1 < PyBytes_GET_SIZE(code->co_lnotab); at += 2) {
    if (table[at] != 0) lines.push_back(line);
    line += static_cast<signed char>(table[at + 1]);
  }
  lines.push_back(line);
}

#else

void AddLines(PyCodeObject* code, std::vector<int>& lines) {
  const SavedError saved;
  // A collection could run the application's finalisers.
  const bool collecting = PyGC_Disable() != 0;
  const Ref ranges(PyObject_CallMethod(reinterpret_cast<PyObject*>(code), "co_lines", nullptr));
  while (const Ref range{ranges ? PyIter_Next(ranges.get()) : nullptr}) {
    PyObject* line = PyTuple_GET_ITEM(range.get(), 2);
    if (line != Py_None) lines.push_back(static_cast<int>(PyLong_AsLong(line)));
  }
  if (collecting) PyGC_Enable();
}

#endif

}  // namespace

std::vector<int> LinesOf(PyCodeObject* code) {
  std::vector<int> lines;
  AddLines(code, lines);
  std::ranges::sort(lines);
  lines.erase(std::ranges::unique(lines).begin(), lines.end());
  // The line of a `def` holds only the prologue, unless the body is on it too.
  if (lines.size() > 1 && IsFunction(code) && PyUnicode_READ_CHAR(code->co_name, 0) != '<') {
    std::erase(lines, code->co_firstlineno);
  }
  return lines;
}

}  // namespace frametap::cpython
