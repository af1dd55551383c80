// Puts our code in the way of one of CPython's C functions. The function object stays the one that
// the application may have imported, and keeps its name and signature. Everything needs the GIL.
#pragma once

#include "agent/cpython/python.h"

namespace frametap::cpython {

class BuiltinTap {
 public:
  // `replacement` has the type that `flags` call for. Does nothing if the tap is installed, or if
  // the module is not loaded, or has something else under that name.
  void Install(const char* module, const char* name, int flags, void (*replacement)());
  void Remove();

  // Stays valid after Remove.
  template <typename Function>
  Function* original() const {
    return reinterpret_cast<Function*>(reinterpret_cast<void (*)()>(original_->ml_meth));
  }

 private:
  void Use(PyMethodDef* definition);

  PyObject* function_ = nullptr;  // Strong, while the tap is installed.
  PyMethodDef* original_ = nullptr;
  PyMethodDef tapped_{};
};

// Null, with no exception set, if the module is not loaded or lacks it. Imports nothing.
Ref LoadedAttribute(const char* module, const char* name);

}  // namespace frametap::cpython
