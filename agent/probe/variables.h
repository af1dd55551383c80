// A frame's variables, and the globals and builtins that its code names, as capture takes them.
#pragma once

#include "agent/capture/capture.h"
#include "agent/cpython/frames.h"

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "proto/model/options.h"

namespace frametap::probe {

// Distinct, and borrowed from the code.
std::vector<PyObject*> GlobalNamesOf(PyCodeObject* code);

// Of the code's variables, and of the globals and builtins that it names.
Strings NamesIn(PyCodeObject* code);

// Lists of roots for one capture. The frames must not run while it is in use.
class Roots {
 public:
  void Clear();

  // Each adds one list.
  void AddLocals(const cpython::Frame* frame);
  // Those of the names that are in `space` and not in `hiding`, which may be null.
  void AddNamed(std::span<PyObject* const> names, PyObject* space, PyObject* hiding);
  // An empty list if `value` is null.
  void AddValue(std::string_view name, PyObject* value);

  // Returns each list encoded. They last until the next call on any Roots.
  std::span<const std::string_view> Capture(const capture::Policy& policy,
                                            capture::Secrets& secrets);

 private:
  void Add(PyObject* name, PyObject* value);

  std::vector<capture::NamedValue> values_;
  std::vector<size_t> ends_;
  std::deque<std::string> wide_names_;
  std::vector<cpython::Ref> held_;
  std::vector<capture::ValueList> lists_;
  std::vector<std::string_view> encoded_;
};

// Emptied, and shared by all users so that it keeps its memory.
Roots& ScratchRoots();

// At least this large. Its content lasts until the next call, or the next Roots::Capture.
std::span<std::byte> ScratchBytes(size_t size);

}  // namespace frametap::probe
