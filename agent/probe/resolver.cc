#include "agent/probe/resolver.h"

#include <algorithm>
#include <map>
#include <set>

#include "agent/cpython/errors.h"
#include "agent/cpython/lines.h"
#include "agent/cpython/monitoring.h"
#include "agent/cpython/objects.h"
#include "agent/hook/functions.h"
#include "agent/probe/loaded_code.h"
#include "proto/model/options.h"
#include "proto/model/suggest.h"

namespace frametap::probe {
namespace {

using Finding = Resolution::Finding;

Resolution Fail(Finding finding, const std::string& cause, const std::string& hint = {}) {
  return {finding, hint.empty() ? cause : cause + ": " + hint};
}

void Keep(const NamedCode& named, bool sees_running_frames, Resolution& resolution) {
  resolution.code.emplace_back(cpython::NewRef(reinterpret_cast<PyObject*>(named.code)));
  resolution.names.push_back(named.name);
  if (named.running && !sees_running_frames)
    resolution.detail = "a call that was already running is not seen";
}

Resolution FoundInCython(CythonTarget target) {
  return {.finding = Finding::kFound,
          .detail = "Cython code is seen only if it was built with linetrace and CYTHON_TRACE",
          .cython = std::move(target)};
}

std::string TextOf(PyObject* text) {
  return text != nullptr && PyUnicode_Check(text) ? hook::Utf8Of(text) : "";
}

// The name under which the code behind a function, or behind a wrapper like lru_cache's, was
// defined.
std::string OwnName(PyObject* callable) {
  auto* function = reinterpret_cast<PyFunctionObject*>(callable);
  const bool plain = PyFunction_Check(callable);
  const std::string module =
      TextOf(plain ? function->func_module : Attribute(callable, "__module__"));
  const std::string name =
      TextOf(plain ? function->func_qualname : Attribute(callable, "__qualname__"));
  return module.empty() || name.empty() ? "" : module + "." + name;
}

class Resolver {
 public:
  Resolution ResolveLine(const Target& target) const;
  Resolution ResolveName(const Target& target, int aliases_left) const;

 private:
  // The one whose name is the longest start of `name`, or null.
  const Module* ModuleOf(std::string_view name) const;
  // Follows `path` from the module as Python would, and gives the name under which its end was
  // defined.
  std::string Follow(const Module& module, std::string_view path, PyObject*& end) const;
  Resolution Explain(const Target& target, const Module& module, const Strings& known,
                     int aliases_left) const;

  cpython::OtherThreadsHeld held_;
  std::vector<Module> modules_ = LoadedModules(held_);
};

Resolution Resolver::ResolveLine(const Target& target) const {
  Strings names;
  std::map<std::string, const Module*> matches;
  for (const Module& module : modules_) {
    if (target.pattern().ends_with(".pyx")) {
      if (auto cython = CythonTarget::In(module, target, nullptr))
        return FoundInCython(*std::move(cython));
    }
    const std::string file = module.File();
    if (target.MatchesFile(file)) matches.emplace(file, &module);
    if (!file.empty()) names.push_back(file.substr(file.rfind('/') + 1));
  }
  const std::string& path = target.pattern();
  if (matches.empty()) {
    return Fail(Finding::kNotLoaded, "no file " + path + " is loaded",
                DidYouMean(path.substr(path.rfind('/') + 1), names));
  }
  if (matches.size() > 1) {
    std::string files;
    for (const auto& [file, module] : matches) files += (files.empty() ? "" : ", ") + file;
    return Fail(Finding::kAmbiguous, path + " is ambiguous",
                "give more of one of these paths: " + files);
  }

  const auto& [file, module] = *matches.begin();
  const auto wanted = static_cast<int>(target.line());
  Resolution resolution{.finding = Finding::kFound,
                        .globals = cpython::Ref(cpython::NewRef(module->globals))};
  std::set<int> lines;
  for (const NamedCode& named : CodeIn(held_, *module)) {
    if (!target.MatchesFile(hook::Utf8Of(named.code->co_filename))) continue;
    const std::vector<int> own = cpython::LinesOf(named.code);
    lines.insert(own.begin(), own.end());
    if (std::ranges::binary_search(own, wanted)) Keep(named, cpython::kHasMonitoring, resolution);
  }
  if (!resolution.code.empty()) return resolution;
  if (module->IsBeingImported()) return Fail(Finding::kNotLoaded, file + " is being imported");
  const auto after = lines.upper_bound(wanted);
  std::string near = after != lines.begin() ? std::to_string(*std::prev(after)) : "";
  if (after != lines.end()) near += (near.empty() ? "" : " or ") + std::to_string(*after);
  return Fail(Finding::kNoSuchCode,
              "no function has code on line " + std::to_string(wanted) + " of " + file,
              near.empty() ? "" : "did you mean line " + near + "?");
}

const Module* Resolver::ModuleOf(std::string_view name) const {
  const Module* longest = nullptr;
  for (const Module& module : modules_) {
    if (name.starts_with(module.name + ".") &&
        (longest == nullptr || module.name.size() > longest->name.size())) {
      longest = &module;
    }
  }
  return longest;
}

std::string Resolver::Follow(const Module& module, std::string_view path, PyObject*& end) const {
  const size_t dot = path.find('.');
  end = Member(module.globals, path.substr(0, dot));
  if (end == nullptr) return {};
  if (dot == std::string_view::npos) return OwnName(end);

  const std::string member(path.substr(dot + 1));
  auto* type = reinterpret_cast<PyTypeObject*>(std::exchange(end, nullptr));
  if (!PyType_Check(reinterpret_cast<PyObject*>(type)) || type->tp_mro == nullptr) return {};
  for (PyObject* base : cpython::SequenceItems(type->tp_mro)) {
    auto* owner = reinterpret_cast<PyTypeObject*>(base);
    end = Member(owner->tp_dict, member);
    if (end == nullptr) continue;
    if (!PyType_HasFeature(owner, Py_TPFLAGS_HEAPTYPE)) return {};
    // A method that is another's alias, such as `__call__ = run`, has that one's name.
    if (const std::string name = OwnName(end); !name.empty() && !name.contains("<locals>"))
      return name;
    return std::string(cpython::ModuleName(owner)) + "." +
           TextOf(reinterpret_cast<PyHeapTypeObject*>(owner)->ht_qualname) + "." + member;
  }
  return {};
}

Resolution Resolver::ResolveName(const Target& target, int aliases_left) const {
  const std::string& name = target.pattern();
  const Module* module = ModuleOf(name);
  if (module == nullptr) {
    const std::string first = name.substr(0, name.find('.'));
    if (first.find_first_of("*?") != std::string::npos) {
      return Fail(Finding::kNotLoaded, "no function that matches has run yet");
    }
    Strings names;
    for (const Module& each : modules_) names.push_back(each.name);
    return Fail(Finding::kNotLoaded, "no module " + first + " is loaded", DidYouMean(first, names));
  }

  Resolution resolution{.finding = Finding::kFound,
                        .globals = cpython::Ref(cpython::NewRef(module->globals))};
  Strings known;
  for (NamedCode& named : CodeIn(held_, *module)) {
    if (target.MatchesName(named.name) && cpython::IsFunction(named.code)) {
      target.is_glob() ? resolution.names.push_back(named.name) : Keep(named, false, resolution);
    }
    if (cpython::IsFunction(named.code)) known.push_back(std::move(named.name));
  }
  return resolution.names.empty() ? Explain(target, *module, known, aliases_left)
                                  : std::move(resolution);
}

Resolution Resolver::Explain(const Target& target, const Module& module, const Strings& known,
                             int aliases_left) const {
  const std::string& name = target.pattern();
  const std::string path = name.substr(module.name.size() + 1);
  PyObject* end = nullptr;
  const std::string real_name = Follow(module, path, end);
  if (auto cython = CythonTarget::In(module, target, end)) return FoundInCython(*std::move(cython));
  std::string error;
  // A wrapper that a decorator made is shared by all that it decorates, so it is no alias.
  if (const auto alias = Target::Parse(real_name, &error);
      alias && aliases_left > 0 && real_name != name && !real_name.contains("<locals>")) {
    Resolution resolution = ResolveName(*alias, aliases_left - 1);
    if (resolution.real_name.empty()) resolution.real_name = real_name;
    if (resolution.finding == Finding::kFound) return resolution;
  }

  if (end != nullptr) {
    const std::string hint = PyType_Check(end) ? "name a method, or all with " + name + ".*"
                                               : "name the Python function where it is defined";
    return Fail(Finding::kNoSuchCode,
                name + " is a " + std::string(cpython::ShortName(Py_TYPE(end))) +
                    ", with no Python code of that name",
                hint);
  }
  if (module.IsBeingImported())
    return Fail(Finding::kNotLoaded, module.name + " is being imported");
  // Nothing says yet whether a script will go on to define it.
  if (module.name == "__main__" && known.empty())
    return Fail(Finding::kNotLoaded, "the script has not started");
  const std::string first = path.substr(0, path.find('.'));
  const bool may_be_submodule =
      Member(module.globals, "__path__") != nullptr &&
      (target.is_glob() || (first != path && Member(module.globals, first) == nullptr));
  return Fail(may_be_submodule ? Finding::kNotLoaded : Finding::kNoSuchCode,
              may_be_submodule ? "no loaded part of " + module.name + " has " + path
                               : module.name + " has no function " + path,
              DidYouMean(name, known));
}

}  // namespace

Resolution Resolve(const Target& target) {
  const cpython::SavedError saved;
  const Resolver resolver;
  return target.line() != 0 ? resolver.ResolveLine(target) : resolver.ResolveName(target, 2);
}

}  // namespace frametap::probe
