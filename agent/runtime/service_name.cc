#include "agent/cpython/python.h"

#include "agent/runtime/service_name.h"

#include <string_view>

#include "agent/cpython/errors.h"
#include "proto/model/limits.h"

namespace frametap::runtime {
namespace {

std::string ProgramArgument() {
  const cpython::SavedError saved;
  PyObject* arguments = PySys_GetObject("argv");
  if (arguments == nullptr || !PyList_Check(arguments) || PyList_GET_SIZE(arguments) == 0)
    return {};
  const char* first = PyUnicode_AsUTF8(PyList_GET_ITEM(arguments, 0));
  if (first == nullptr) return {};
  if (std::string_view(first) != "-m") return first;

  // Until the module has been found, only the interpreter's own arguments name it.
  int count = 0;
  wchar_t** original = nullptr;
  Py_GetArgcArgv(&count, &original);
  const Py_ssize_t position = count - PyList_GET_SIZE(arguments);
  if (position < 1) return {};
  std::wstring module = original[position];
  if (module.starts_with(L'-')) module.erase(0, module.find(L'm') + 1);
  const cpython::Ref text(PyUnicode_FromWideChar(module.data(), std::ssize(module)));
  const char* name = text ? PyUnicode_AsUTF8(text.get()) : nullptr;
  return name != nullptr ? name : "";
}

}  // namespace

std::string DefaultServiceName() {
  const std::string argument = ProgramArgument();
  std::string_view name = argument;
  for (const std::string_view suffix : {"/", ".py", "/__main__"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  name.remove_prefix(name.rfind('/') + 1);
  const bool usable = !name.empty() && name[0] != '-' && name.size() <= kMaxServiceNameBytes;
  return usable ? std::string(name) : "python";
}

}  // namespace frametap::runtime
