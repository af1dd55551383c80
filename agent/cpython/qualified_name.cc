#include "agent/cpython/qualified_name.h"

#include "agent/cpython/code_slot.h"
#include "agent/cpython/module_search.h"

namespace frametap::cpython {

#if PY_VERSION_HEX >= 0x030B0000

bool PrepareQualifiedNames() { return true; }

PyObject* QualifiedNameOf(const PyCodeObject* code) { return code->co_qualname; }

bool KnowsQualifiedName(const PyCodeObject* /*code*/) { return true; }

PyObject* QualifiedNameOf(PyFunctionObject* function) {
  const auto* code = reinterpret_cast<PyCodeObject*>(function->func_code);
  // Generated methods, such as a dataclass's, get their real name only as functions.
  const bool renamed =
      PyUnicode_CompareWithASCIIString(code->co_filename, "<string>") == 0 &&
      PyUnicode_Tailmatch(function->func_qualname, code->co_name, 0, PY_SSIZE_T_MAX, 1) == 1;
  return renamed ? function->func_qualname : code->co_qualname;
}

PyObject* QualifiedNameOf(const Frame* frame) {
  PyObject* function = FunctionOf(frame);
  const bool runs_its_code =
      PyFunction_Check(function) &&
      PyFunction_GET_CODE(function) == reinterpret_cast<PyObject*>(CodeOf(frame));
  return runs_its_code ? QualifiedNameOf(reinterpret_cast<PyFunctionObject*>(function))
                       : QualifiedNameOf(CodeOf(frame));
}

#else

// Code has no qualified name here, and a frame does not know its function. But the code that
// defines a function holds its name, and so does the function, which its module leads to.
namespace {

CodeSlot names;

PyObject* KnownName(const PyCodeObject* code) {
  return reinterpret_cast<PyObject*>(names.Get(code));
}

bool EndsWithName(PyObject* text, const PyCodeObject* code) {
  return PyUnicode_CheckExact(text) &&
         PyUnicode_Tailmatch(text, code->co_name, 0, PY_SSIZE_T_MAX, 1) == 1;
}

void Remember(PyCodeObject* code, PyObject* name) {
  if (KnownName(code) == nullptr) names.Set(code, reinterpret_cast<uintptr_t>(NewRef(name)));
}

// Builds the names as the compiler does.
void NameNestedCode(PyCodeObject* outer, PyObject* outer_name) {
  // A dataclass's methods get their real names only as functions.
  if (PyUnicode_CompareWithASCIIString(outer->co_name, "__create_fn__") == 0) return;
  const bool is_module = PyUnicode_CompareWithASCIIString(outer->co_name, "<module>") == 0;
  const bool is_scope =
      IsFunction(outer) && (PyUnicode_FindChar(outer->co_name, '<', 0, 1, 1) != 0 ||
                            PyUnicode_CompareWithASCIIString(outer->co_name, "<lambda>") == 0);
  for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(outer->co_consts); ++index) {
    PyObject* constant = PyTuple_GET_ITEM(outer->co_consts, index);
    auto* inner = reinterpret_cast<PyCodeObject*>(constant);
    if (!PyCode_Check(constant) || KnownName(inner) != nullptr) continue;
    const Ref name(is_module ? NewRef(inner->co_name)
                             : PyUnicode_FromFormat(is_scope ? "%U.<locals>.%U" : "%U.%U",
                                                    outer_name, inner->co_name));
    if (!name) return;
    Remember(inner, name.get());
    NameNestedCode(inner, name.get());
  }
}

void NameCodeOf(PyFunctionObject* function) {
  auto* code = reinterpret_cast<PyCodeObject*>(function->func_code);
  // A wrapper may carry the name of what it wraps.
  if (!EndsWithName(function->func_qualname, code)) return;
  Remember(code, function->func_qualname);
  NameNestedCode(code, QualifiedNameOf(code));
}

}  // namespace

bool PrepareQualifiedNames() {
  return names.Claim([](void* name) { Py_XDECREF(static_cast<PyObject*>(name)); });
}

PyObject* QualifiedNameOf(const PyCodeObject* code) {
  return KnownName(code) != nullptr ? KnownName(code) : code->co_name;
}

bool KnowsQualifiedName(const PyCodeObject* code) { return KnownName(code) != nullptr; }

PyObject* QualifiedNameOf(PyFunctionObject* function) {
  NameCodeOf(function);
  return QualifiedNameOf(reinterpret_cast<PyCodeObject*>(function->func_code));
}

PyObject* QualifiedNameOf(const Frame* frame) {
  PyCodeObject* code = CodeOf(frame);
  if (IsFunction(code) && KnownName(code) == nullptr) {
    PyObject* self = code->co_argcount > 0 ? SlotOf(frame, 0) : nullptr;
    // Each level is finished, which names the neighbours too and so saves their searches.
    SearchModule(GlobalsOf(frame),
                 self != nullptr ? reinterpret_cast<PyObject*>(Py_TYPE(self)) : nullptr, NameCodeOf,
                 [code] { return KnownName(code) != nullptr; });
  }
  NameNestedCode(code, QualifiedNameOf(code));
  return QualifiedNameOf(code);
}

#endif

}  // namespace frametap::cpython
