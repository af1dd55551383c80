// The one way in to CPython's public headers. Include it before any other header.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#if PY_VERSION_HEX < 0x03090000 || PY_VERSION_HEX >= 0x03100000
#error "Frametap reads CPython's private structures, and has been checked against 3.9 to 3.15 only"
#endif

#include <memory>

namespace frametap::cpython {

struct DropReference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};

// A strong reference. Destroy it with the GIL held.
using Ref = std::unique_ptr<PyObject, DropReference>;

// A new reference to `object`, which is not null.
inline PyObject* NewRef(PyObject* object) {
  Py_INCREF(object);
  return object;
}

// Needs no GIL. Py_IsInitialized is no stand-in: from 3.15 it is false while `site` runs too.
inline bool IsFinalizing() {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IsFinalizing() != 0;
#else
  return _Py_IsFinalizing() != 0;
#endif
}

// Tells a free-threaded interpreter that the module needs no GIL.
inline void DeclareThreadSafe([[maybe_unused]] PyObject* module) {
#ifdef Py_GIL_DISABLED
  PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
}

}  // namespace frametap::cpython
