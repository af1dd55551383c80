#include "agent/probe/cython_target.h"

#include "agent/cpython/objects.h"
#include "agent/hook/functions.h"

namespace frametap::probe {

std::optional<CythonTarget> CythonTarget::In(const Module& module, const Target& target,
                                             PyObject* function) {
  // Cython gives each module a `__test__`, for doctests.
  if (!module.File().ends_with(".so") || Member(module.globals, "__test__") == nullptr)
    return std::nullopt;
  CythonTarget found;
  found.module_ = module.name;
  found.file_ = "/" + module.name.substr(module.name.rfind('.') + 1) + ".pyx";
  if (target.line() != 0 && !("/" + target.pattern()).ends_with(found.file_)) return std::nullopt;
  if (function == nullptr) return found;

  if (cpython::ShortName(Py_TYPE(function)) != "cython_function_or_method") return std::nullopt;
  const cpython::Ref code(PyObject_GetAttrString(function, "__code__"));
  if (!code || !PyCode_Check(code.get())) return found;
  found.name_ = target.pattern();
  found.first_line_ = reinterpret_cast<PyCodeObject*>(code.get())->co_firstlineno;
  return found;
}

bool CythonTarget::Matches(const Target& target, const PyCodeObject* code) const {
  if (first_line_ != 0 && code->co_firstlineno != first_line_) return false;
  if (!("/" + hook::Utf8Of(code->co_filename)).ends_with(file_)) return false;
  return first_line_ != 0 || target.line() != 0 || target.MatchesName(NameOf(code));
}

std::string CythonTarget::NameOf(const PyCodeObject* code) const {
  return !name_.empty() ? name_ : module_ + "." + hook::Utf8Of(code->co_name);
}

}  // namespace frametap::probe
