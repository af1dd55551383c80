#include "agent/cpython/code_slot.h"

#include "agent/cpython/errors.h"

#if PY_VERSION_HEX < 0x030C0000
#define PyUnstable_Eval_RequestCodeExtraIndex _PyEval_RequestCodeExtraIndex
#define PyUnstable_Code_SetExtra _PyCode_SetExtra
#endif

namespace frametap::cpython {

bool CodeSlot::Claim(freefunc release) {
  if (index_ != PY_SSIZE_T_MAX) return true;
  const SavedError saved;
  const Ref sample(reinterpret_cast<PyObject*>(PyCode_NewEmpty("", "", 0)));
  const Py_ssize_t index = PyUnstable_Eval_RequestCodeExtraIndex(release);
  if (!sample || index < 0) return false;
  index_ = index;
  // A null word is safe to hand to `release`, and still makes CPython lay the slots out.
  auto* code = reinterpret_cast<PyCodeObject*>(sample.get());
  Set(code, 0);
  const auto* extras = static_cast<const Extras*>(code->co_extra);
  if (extras != nullptr && extras->size == index + 1 && Get(code) == 0) return true;
  index_ = PY_SSIZE_T_MAX;
  return false;
}

void CodeSlot::Set(PyCodeObject* code, uintptr_t word) const {
  const SavedError saved;
  PyUnstable_Code_SetExtra(reinterpret_cast<PyObject*>(code), index_,
                           reinterpret_cast<void*>(word));
}

}  // namespace frametap::cpython
