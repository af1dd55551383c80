#pragma once

#include "agent/cpython/python.h"

namespace frametap::cpython {

// Sets the pending exception aside, and puts it back in place of any raised since. Needs the GIL.
class SavedError {
 public:
  SavedError() { PyErr_Fetch(&type_, &value_, &traceback_); }
  SavedError(const SavedError&) = delete;
  SavedError& operator=(const SavedError&) = delete;
  ~SavedError() { PyErr_Restore(type_, value_, traceback_); }

  // Borrowed, and null if there was none. Before 3.12 the value may not be an instance yet: it is
  // then null, or what the type will be called with.
  PyObject* type() const { return type_; }
  PyObject* value() const { return value_; }

  // Null unless the value is one.
  PyObject* instance() const {
    return value_ != nullptr && PyExceptionInstance_Check(value_) &&
                   PyType_IsSubtype(Py_TYPE(value_), reinterpret_cast<PyTypeObject*>(type_)) != 0
               ? value_
               : nullptr;
  }
  PyTracebackObject* traceback() const {
    return traceback_ != nullptr && PyTraceBack_Check(traceback_)
               ? reinterpret_cast<PyTracebackObject*>(traceback_)
               : nullptr;
  }

  // Makes the value an instance, if that runs no application code.
  void Instantiate() {
    if (type_ == nullptr || instance() != nullptr) return;
    if (PyType_HasFeature(reinterpret_cast<PyTypeObject*>(type_), Py_TPFLAGS_HEAPTYPE)) return;
    PyErr_NormalizeException(&type_, &value_, &traceback_);
  }

 private:
  PyObject* type_ = nullptr;
  PyObject* value_ = nullptr;
  PyObject* traceback_ = nullptr;
};

}  // namespace frametap::cpython
