// What the interpreter has loaded. Needs the GIL, with other threads held; what it returns is
// borrowed for as long as they are. Runs no application code.
#pragma once

#include "agent/cpython/threads.h"

#include <string>
#include <string_view>
#include <vector>

namespace frametap::probe {

struct Module {
  std::string name;
  PyObject* globals;

  // Empty if it has none.
  std::string File() const;
  // Its code is still running, so it may yet define more.
  bool IsBeingImported() const;
};

std::vector<Module> LoadedModules(const cpython::OtherThreadsHeld& held);

struct NamedCode {
  std::string name;
  PyCodeObject* code;
  bool running = false;
};

// That of the module's functions, nested code included, and of its frames that are running.
std::vector<NamedCode> CodeIn(const cpython::OtherThreadsHeld& held, const Module& module);

// Whether a str is this UTF-8.
bool HasName(PyObject* text, std::string_view name);

// The value under a string key, or null.
PyObject* Member(PyObject* dict, std::string_view name);

// A plain attribute of an instance, or null.
PyObject* Attribute(PyObject* object, std::string_view name);

}  // namespace frametap::probe
