// Tells another process's CPython by what it exports. It needs no CPython header.
#pragma once

#include <cstdint>
#include <format>
#include <optional>
#include <string>

namespace frametap::cpython {

// As in frametap/_native: "3.12", "3.14t". Nothing for a Python before 3.9.
// `exports(name)` says whether it has a symbol, and `read(name)` gives a variable's first 32 bits.
std::optional<std::string> ExportedAbi(const auto& exports, const auto& read) {
  uint32_t version = 0;  // PY_VERSION_HEX
  if (exports("Py_Version")) {
    version = read("Py_Version");
  } else if (exports("PyModule_AddObjectRef")) {
    version = 0x030a'0000;
  } else if (exports("PyCMethod_New")) {
    version = 0x0309'0000;
  } else {
    return std::nullopt;
  }
  return std::format("{}.{}{}{}", version >> 24, version >> 16 & 0xff,
                     exports("_Py_DecRefShared") ? "t" : "",
                     exports("_Py_NegativeRefcount") ? "d" : "");
}

}  // namespace frametap::cpython
