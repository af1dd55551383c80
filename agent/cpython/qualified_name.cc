#include "agent/cpython/qualified_name.h"

#include <deque>
#include <unordered_set>

#include "agent/cpython/code_slot.h"

namespace frametap::cpython {

#if PY_VERSION_HEX >= 0x030B0000

bool PrepareQualifiedNames() { return true; }

PyObject* QualifiedNameOf(const Frame* frame) {
  const PyCodeObject* code = CodeOf(frame);
  // Generated methods, such as a dataclass's, get their real name only as functions.
  PyObject* function = FunctionOf(frame);
  if (PyUnicode_CompareWithASCIIString(code->co_filename, "<string>") == 0 &&
      PyFunction_Check(function)) {
    PyObject* name = reinterpret_cast<PyFunctionObject*>(function)->func_qualname;
    if (PyUnicode_Tailmatch(name, code->co_name, 0, PY_SSIZE_T_MAX, 1) == 1) return name;
  }
  return code->co_qualname;
}

#else

// Code has no qualified name here, and a frame does not know its function. But the code that
// defines a function holds its name, and so does the function, which its module leads to.
namespace {

constexpr size_t kMaxObjectsSearched = 50'000;
constexpr int kMaxSearchDepth = 8;

CodeSlot names;

PyObject* KnownName(const PyCodeObject* code) { return reinterpret_cast<PyObject*>(names.Get(code)); }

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
  const bool is_scope = (outer->co_flags & CO_OPTIMIZED) != 0 &&
                        (PyUnicode_FindChar(outer->co_name, '<', 0, 1, 1) != 0 ||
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

// Names the code of the functions that can be reached from a module's globals, nearest first.
class ModuleSearch {
 public:
  ModuleSearch(PyObject* globals, PyObject* first_argument) : globals_(globals) {
    Add(globals, this);
    if (first_argument != nullptr) Add(reinterpret_cast<PyObject*>(Py_TYPE(first_argument)), this);
  }

  void RunUntilNamed(const PyCodeObject* wanted) {
    // Finishing a depth names the wanted function's neighbours too, which saves their searches.
    for (int depth = 0; depth < kMaxSearchDepth && KnownName(wanted) == nullptr; ++depth) {
      for (size_t count = queue_.size(); count > 0; --count) {
        Expand(queue_.front());
        queue_.pop_front();
      }
    }
  }

 private:
  static int Add(PyObject* object, void* self) {
    auto& search = *static_cast<ModuleSearch*>(self);
    if (++search.looked_at_ > kMaxObjectsSearched) return 1;
    if (object != nullptr && PyObject_IS_GC(object) && !PyModule_Check(object) &&
        search.seen_.insert(object).second) {
      search.queue_.push_back(object);
    }
    return 0;
  }

  void Expand(PyObject* object) {
    if (!PyFunction_Check(object)) {
      if (object != PyEval_GetBuiltins()) Py_TYPE(object)->tp_traverse(object, Add, this);
      return;
    }
    auto* function = reinterpret_cast<PyFunctionObject*>(object);
    auto* code = reinterpret_cast<PyCodeObject*>(function->func_code);
    // A wrapper may carry the name of what it wraps.
    if (function->func_globals == globals_ && EndsWithName(function->func_qualname, code)) {
      Remember(code, function->func_qualname);
      NameNestedCode(code, KnownName(code));
    }
    Add(function->func_closure, this);
    Add(function->func_dict, this);
  }

  PyObject* globals_;
  size_t looked_at_ = 0;
  std::unordered_set<PyObject*> seen_;
  std::deque<PyObject*> queue_;
};

}  // namespace

bool PrepareQualifiedNames() {
  return names.Claim([](void* name) { Py_XDECREF(static_cast<PyObject*>(name)); });
}

PyObject* QualifiedNameOf(const Frame* frame) {
  PyCodeObject* code = CodeOf(frame);
  if ((code->co_flags & CO_OPTIMIZED) != 0 && KnownName(code) == nullptr) {
    ModuleSearch(GlobalsOf(frame), code->co_argcount > 0 ? SlotOf(frame, 0) : nullptr)
        .RunUntilNamed(code);
  }
  PyObject* name = KnownName(code) != nullptr ? KnownName(code) : code->co_name;
  NameNestedCode(code, name);
  return name;
}

#endif

}  // namespace frametap::cpython
