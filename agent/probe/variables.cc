#include "agent/probe/variables.h"

#include <algorithm>

#include "agent/cpython/errors.h"
#include "agent/cpython/objects.h"
#include "agent/cpython/variables.h"
#include "agent/hook/functions.h"

namespace frametap::probe {

std::vector<PyObject*> GlobalNamesOf(PyCodeObject* code) {
  const cpython::SavedError saved;
  std::vector<PyObject*> names;
  cpython::ForEachGlobalName(code, [&names](PyObject* name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  });
  return names;
}

Strings NamesIn(PyCodeObject* code) {
  Strings names;
  for (int index = 0; index < cpython::VariableCount(code); ++index) {
    names.push_back(hook::Utf8Of(cpython::VariableName(code, index)));
  }
  for (PyObject* name : GlobalNamesOf(code)) names.push_back(hook::Utf8Of(name));
  return names;
}

void Roots::Clear() {
  values_.clear();
  ends_.clear();
  wide_names_.clear();
  held_.clear();
}

void Roots::Add(PyObject* name, PyObject* value) {
  const std::optional<std::string_view> ascii = cpython::AsciiText(name);
  values_.push_back({ascii ? *ascii : wide_names_.emplace_back(hook::Utf8Of(name)), value});
}

void Roots::AddLocals(const cpython::Frame* frame) {
  const int count = cpython::VariableCount(cpython::CodeOf(frame));
  for (int index = 0; index < count; ++index) {
    const cpython::Variable variable = cpython::VariableOf(frame, index);
    PyObject* value = variable.shared_cell != nullptr ? held_.emplace_back(variable.Held()).get()
                                                      : variable.value;
    if (value != nullptr) Add(variable.name, value);
  }
  ends_.push_back(values_.size());
}

void Roots::AddNamed(std::span<PyObject* const> names, PyObject* space, PyObject* hiding) {
  for (PyObject* name : PyDict_Check(space) ? names : names.first(0)) {
    if (hiding != nullptr && cpython::DictLookup(hiding, name)) continue;
    if (cpython::Ref value = cpython::DictLookup(space, name)) {
      Add(name, held_.emplace_back(std::move(value)).get());
    }
  }
  ends_.push_back(values_.size());
}

void Roots::AddValue(std::string_view name, PyObject* value) {
  if (value != nullptr) values_.push_back({name, value});
  ends_.push_back(values_.size());
}

std::span<const std::string_view> Roots::Capture(const capture::Policy& policy,
                                                 capture::Secrets& secrets) {
  lists_.clear();
  size_t start = 0;
  for (const size_t end : ends_) {
    lists_.push_back({std::span(values_).subspan(start, end - start)});
    start = end;
  }
  capture::Capture(policy, secrets, lists_, ScratchBytes(policy.max_size()));
  Clear();
  encoded_.clear();
  for (const capture::ValueList& list : lists_) {
    encoded_.emplace_back(reinterpret_cast<const char*>(list.encoded.data()), list.encoded.size());
  }
  return encoded_;
}

// These are never destroyed: daemon threads outlive static destructors.

Roots& ScratchRoots() {
  static auto* const roots = new Roots;
  roots->Clear();
  return *roots;
}

std::span<std::byte> ScratchBytes(size_t size) {
  static auto* const bytes = new std::vector<std::byte>;
  if (bytes->size() < size) bytes->resize(size);
  return std::span(*bytes).first(size);
}

}  // namespace frametap::probe
