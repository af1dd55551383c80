#include "agent/probe/application_code.h"

#include <algorithm>

#include "agent/hook/functions.h"
#include "agent/probe/loaded_code.h"
#include "proto/model/application_code.h"

namespace frametap::probe {

ApplicationCode::ApplicationCode(Strings packages) : packages_(std::move(packages)) {
  const cpython::OtherThreadsHeld held;
  PyObject* os = Member(PyImport_GetModuleDict(), "os");
  if (os == nullptr || !PyModule_Check(os)) return;
  const std::string file = Module{"os", PyModule_GetDict(os)}.File();
  library_folder_ = file.substr(0, file.rfind('/') + 1);
}

bool ApplicationCode::Has(std::string_view name, std::string_view file) const {
  return IsApplicationCode(name, file, packages_, library_folder_);
}

bool ApplicationCode::Has(const cpython::Frame* frame) {
  const buffer::FunctionIndex function = hook::IndexOf(hook::TagOf(frame));
  if (function >= by_function_.size()) by_function_.resize(function + 1);
  // Past the limit on functions they share one index, which so cannot stand for any of them.
  if (by_function_[function] == Known::kNotYet || function == buffer::kOtherFunction) {
    const bool own = Has(hook::NameOf(function), hook::Utf8Of(cpython::CodeOf(frame)->co_filename));
    by_function_[function] = own ? Known::kOwn : Known::kForeign;
  }
  return by_function_[function] == Known::kOwn;
}

bool ApplicationCode::IsAnyLoaded() const {
  const cpython::OtherThreadsHeld held;
  return std::ranges::any_of(LoadedModules(held), [this](const Module& module) {
    const std::string file = module.File();
    // The script that pip writes for a command is no application, and nor is a site's set-up.
    const bool is_launcher = !file.empty() && !file.ends_with(".py");
    return !is_launcher && module.name != "sitecustomize" && Has(module.name, file);
  });
}

}  // namespace frametap::probe
