#pragma once

#include "agent/cpython/python.h"

#include <cstdint>

namespace frametap::cpython {

// One word on every code object, zero until set. Needs the GIL; on a free-threaded build, callers
// of Set also exclude one another.
class CodeSlot {
 public:
  // `release` gets the word when its code dies, and may be null. False if no slot is left.
  bool Claim(freefunc release);

  uintptr_t Get(const PyCodeObject* code) const {
    const auto* extras = static_cast<const Extras*>(code->co_extra);
    if (extras == nullptr || index_ >= extras->size) [[unlikely]] {
      return 0;
    }
    return (&extras->first)[index_];
  }

  // Does nothing if memory has run out. Leaves a pending exception alone.
  void Set(PyCodeObject* code, uintptr_t word) const;

 private:
  // CPython's layout, which Claim checks. Its getter costs as much as the rest of a hook.
  struct Extras {
    Py_ssize_t size;
    uintptr_t first;
  };

  Py_ssize_t index_ = PY_SSIZE_T_MAX;
};

}  // namespace frametap::cpython
