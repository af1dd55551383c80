#include "agent/cpython/substitution.h"

#include "agent/cpython/errors.h"
#include "agent/cpython/variables.h"

namespace frametap::cpython {
namespace {

constexpr int kKindFlags = CO_OPTIMIZED | CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR;
constexpr int kStarFlags = CO_VARARGS | CO_VARKEYWORDS;

#if PY_VERSION_HEX < 0x030B0000

int FreeCount(const PyCodeObject* code) { return PyTuple_GET_SIZE(code->co_freevars); }

PyObject* FreeName(const PyCodeObject* code, int index) {
  return PyTuple_GET_ITEM(code->co_freevars, index);
}

PyObject* FreeCell(const Frame* frame, int index) {
  return SlotOf(frame, VariableCount(CodeOf(frame)) - FreeCount(CodeOf(frame)) + index);
}

PyObject* ParameterName(const PyCodeObject* code, int index) {
  return PyTuple_GET_ITEM(code->co_varnames, index);
}

// An argument that an inner function uses has already moved to its cell.
PyObject* ArgumentOf(const Frame* frame, int index) {
  if (PyObject* value = SlotOf(frame, index)) return value;
  const PyCodeObject* code = CodeOf(frame);
  int cell = 0;
  while (code->co_cell2arg[cell] != index) ++cell;
  return PyCell_GET(SlotOf(frame, code->co_nlocals + cell));
}

#else

int FreeCount(const PyCodeObject* code) { return code->co_nfreevars; }

PyObject* ParameterName(const PyCodeObject* code, int index) {
  return PyTuple_GET_ITEM(code->co_localsplusnames, index);
}

PyObject* FreeName(const PyCodeObject* code, int index) {
  return PyTuple_GET_ITEM(code->co_localsplusnames, VariableCount(code) - FreeCount(code) + index);
}

PyObject* FreeCell(const Frame* frame, int index) {
  return PyTuple_GET_ITEM(PyFunction_GET_CLOSURE(FunctionOf(frame)), index);
}

PyObject* ArgumentOf(const Frame* frame, int index) { return SlotOf(frame, index); }

#endif

bool HasKeywordOnly(const PyCodeObject* code, PyObject* name) {
  for (int index = 0; index < code->co_kwonlyargcount; ++index) {
    if (PyUnicode_Compare(ParameterName(code, code->co_argcount + index), name) == 0) return true;
  }
  return false;
}

// -1 if there is none of that name.
int FreeIndex(const PyCodeObject* code, PyObject* name) {
  for (int index = 0; index < FreeCount(code); ++index) {
    if (PyUnicode_Compare(FreeName(code, index), name) == 0) return index;
  }
  return -1;
}

// Null if `code` fits.
const char* Misfit(const PyCodeObject* original, const PyCodeObject* code) {
  const int flags = original->co_flags ^ code->co_flags;
  if ((flags & kKindFlags) != 0) {
    return "both must be functions, generators, coroutines or module-level code";
  }
  if (PY_VERSION_HEX < 0x030B0000 && IsResumable(code)) {
    return "a generator's or coroutine's code can be replaced only from Python 3.11";
  }
  if (original->co_argcount != code->co_argcount) {
    return "they must take the same number of positional arguments";
  }
  if ((flags & kStarFlags) != 0) return "both or neither must take *args, and likewise **kwargs";
  bool same_keywords = original->co_kwonlyargcount == code->co_kwonlyargcount;
  for (int index = 0; same_keywords && index < code->co_kwonlyargcount; ++index) {
    same_keywords = HasKeywordOnly(original, ParameterName(code, code->co_argcount + index));
  }
  if (!same_keywords) return "they must take the same keyword-only arguments";
  for (int index = 0; index < FreeCount(code); ++index) {
    if (FreeIndex(original, FreeName(code, index)) < 0) {
      return "it has a free variable that the original's closure lacks";
    }
  }
  return nullptr;
}

Ref ClosureFor(const Frame* frame, const PyCodeObject* code) {
  Ref closure(PyTuple_New(FreeCount(code)));
  for (int index = 0; closure && index < FreeCount(code); ++index) {
    PyObject* cell = FreeCell(frame, FreeIndex(CodeOf(frame), FreeName(code, index)));
    PyTuple_SET_ITEM(closure.get(), index, NewRef(cell));
  }
  return closure;
}

Ref PositionalArguments(const Frame* frame) {
  const PyCodeObject* code = CodeOf(frame);
  Ref named(PyTuple_New(code->co_argcount));
  for (int index = 0; named && index < code->co_argcount; ++index) {
    PyTuple_SET_ITEM(named.get(), index, NewRef(ArgumentOf(frame, index)));
  }
  if (!named || (code->co_flags & CO_VARARGS) == 0) return named;
  PyObject* rest = ArgumentOf(frame, code->co_argcount + code->co_kwonlyargcount);
  return Ref(PySequence_Concat(named.get(), rest));
}

Ref KeywordArguments(const Frame* frame) {
  const PyCodeObject* code = CodeOf(frame);
  const int end = code->co_argcount + code->co_kwonlyargcount;
  const int rest = (code->co_flags & CO_VARARGS) != 0 ? end + 1 : end;
  Ref keywords((code->co_flags & CO_VARKEYWORDS) != 0 ? PyDict_Copy(ArgumentOf(frame, rest))
                                                      : PyDict_New());
  for (int index = code->co_argcount; keywords && index < end; ++index) {
    if (PyDict_SetItem(keywords.get(), ParameterName(code, index), ArgumentOf(frame, index)) < 0) {
      return nullptr;
    }
  }
  return keywords;
}

// All that running `code` takes from the frame, as a tuple: for a function, itself and its two
// kinds of argument; otherwise the globals, the namespace and the closure.
PyObject* Prepare(const Frame* frame, PyCodeObject* code) {
  const PyCodeObject* original = CodeOf(frame);
  if (const char* misfit = Misfit(original, code)) {
    return PyErr_Format(PyExc_TypeError, "the code of %U cannot run in place of %U: %s",
                        code->co_name, original->co_name, misfit);
  }
  const Ref closure = ClosureFor(frame, code);
  if (!closure) return nullptr;
  if (!IsFunction(code)) {
    PyObject* names = NamespaceOf(frame) != nullptr ? NamespaceOf(frame) : GlobalsOf(frame);
    return PyTuple_Pack(3, GlobalsOf(frame), names, closure.get());
  }
  const Ref function(PyFunction_New(reinterpret_cast<PyObject*>(code), GlobalsOf(frame)));
  if (!function) return nullptr;
  if (FreeCount(code) > 0 && PyFunction_SetClosure(function.get(), closure.get()) < 0)
    return nullptr;
  const Ref positional = PositionalArguments(frame);
  const Ref keywords = positional ? KeywordArguments(frame) : nullptr;
  return keywords ? PyTuple_Pack(3, function.get(), positional.get(), keywords.get()) : nullptr;
}

}  // namespace

void Discard([[maybe_unused]] PyThreadState* thread, [[maybe_unused]] Frame* frame) {
#if PY_VERSION_HEX >= 0x030C0000
  // Here it is the evaluator that pops a frame. One that is thrown into at once does only that.
  const SavedError saved;
  PyErr_SetNone(PyExc_Exception);
  PyThreadState_EnterTracing(thread);
  _PyEval_EvalFrameDefault(thread, frame, 1);
  PyThreadState_LeaveTracing(thread);
#endif
}

PyObject* Substitute(PyThreadState* thread, Frame* frame, PyCodeObject* code) {
  // Not a Ref: at exit CPython ends a daemon thread by unwinding it, without the GIL.
  PyObject* parts = Prepare(frame, code);
  Discard(thread, frame);
  if (parts == nullptr) return nullptr;
  const auto part = [parts](int index) { return PyTuple_GET_ITEM(parts, index); };
  PyObject* result = IsFunction(code)
                         ? PyObject_Call(part(0), part(1), part(2))
                         : PyEval_EvalCodeEx(reinterpret_cast<PyObject*>(code), part(0), part(1),
                                             nullptr, 0, nullptr, 0, nullptr, 0, nullptr, part(2));
  Py_DECREF(parts);
  return result;
}

}  // namespace frametap::cpython
