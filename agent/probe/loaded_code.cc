#include "agent/probe/loaded_code.h"

#include <algorithm>
#include <unordered_set>

#include "agent/cpython/module_search.h"
#include "agent/cpython/objects.h"
#include "agent/cpython/qualified_name.h"
#include "agent/hook/functions.h"

namespace frametap::probe {
namespace {

template <typename Visit>
void ForEachMember(PyObject* dict, Visit visit) {
  if (dict == nullptr || !PyDict_Check(dict)) return;
  cpython::ForEachEntry(cpython::DictEntries(dict), [&visit](PyObject* key, PyObject* value) {
    return !PyUnicode_Check(key) || visit(key, value);
  });
}

class CodeList {
 public:
  explicit CodeList(PyObject* globals) : globals_(globals) {}

  void Add(PyCodeObject* code, PyObject* qualified_name) {
    if (!seen_.insert(code).second) return;
    list.push_back({hook::FullName(globals_, qualified_name), code});
    for (PyObject* constant : cpython::SequenceItems(code->co_consts)) {
      auto* nested = reinterpret_cast<PyCodeObject*>(constant);
      if (PyCode_Check(constant)) Add(nested, cpython::QualifiedNameOf(nested));
    }
  }

  std::vector<NamedCode> list;

 private:
  PyObject* globals_;
  std::unordered_set<PyCodeObject*> seen_;
};

}  // namespace

bool HasName(PyObject* text, std::string_view name) {
  const std::optional<std::string_view> ascii = cpython::AsciiText(text);
  return ascii ? *ascii == name : hook::Utf8Of(text) == name;
}

PyObject* Member(PyObject* dict, std::string_view name) {
  PyObject* found = nullptr;
  ForEachMember(dict, [&](PyObject* key, PyObject* value) {
    if (HasName(key, name)) found = value;
    return found == nullptr;
  });
  return found;
}

PyObject* Attribute(PyObject* object, std::string_view name) {
  if (object == nullptr) return nullptr;
  const cpython::Attributes attributes = cpython::AttributesOf(object);
  return attributes.dict != nullptr ? Member(attributes.dict, name)
                                    : cpython::FindEntry(attributes.inline_entries, name);
}

std::string Module::File() const {
  PyObject* file = Member(globals, "__file__");
  return file != nullptr && PyUnicode_Check(file) ? hook::Utf8Of(file) : "";
}

bool Module::IsBeingImported() const {
  return Attribute(Member(globals, "__spec__"), "_initializing") == Py_True;
}

std::vector<Module> LoadedModules(const cpython::OtherThreadsHeld& /*held*/) {
  std::vector<Module> modules;
  ForEachMember(PyImport_GetModuleDict(), [&modules](PyObject* name, PyObject* module) {
    if (PyModule_Check(module)) modules.push_back({hook::Utf8Of(name), PyModule_GetDict(module)});
    return true;
  });
  return modules;
}

std::vector<NamedCode> CodeIn(const cpython::OtherThreadsHeld& held, const Module& module) {
  CodeList code(module.globals);
  cpython::SearchModule(
      module.globals, nullptr,
      [&code](PyFunctionObject* function) {
        code.Add(reinterpret_cast<PyCodeObject*>(function->func_code),
                 cpython::QualifiedNameOf(function));
      },
      [] { return false; });
  cpython::ForEachThread(held, [&](PyThreadState* thread) {
    for (const cpython::Frame* frame = cpython::FirstComplete(cpython::TopFrame(thread));
         frame != nullptr; frame = cpython::CallerOf(frame)) {
      if (cpython::GlobalsOf(frame) == module.globals) {
        code.Add(cpython::CodeOf(frame), cpython::QualifiedNameOf(frame));
        std::ranges::find(code.list, cpython::CodeOf(frame), &NamedCode::code)->running = true;
      }
    }
  });
  return std::move(code.list);
}

}  // namespace frametap::probe
