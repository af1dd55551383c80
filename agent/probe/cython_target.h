#pragma once

#include "agent/cpython/python.h"

#include <optional>
#include <string>

#include "agent/probe/loaded_code.h"
#include "proto/model/target.h"

namespace frametap::probe {

// The Cython code that a target names. Its code objects know neither their module nor their class,
// so they are told by their file's name, and by the function's name and line.
class CythonTarget {
 public:
  // Nothing if the module was not made by Cython, or does not hold the target. `function` is what
  // the target's name leads to, or null.
  static std::optional<CythonTarget> In(const Module& module, const Target& target,
                                        PyObject* function);

  bool Matches(const Target& target, const PyCodeObject* code) const;
  std::string NameOf(const PyCodeObject* code) const;

 private:
  std::string module_;
  std::string file_;  // With a leading slash.
  // Set for a function that Python can see, and else the name alone decides.
  std::string name_;
  int first_line_ = 0;
};

}  // namespace frametap::probe
