// Function ids: the content hashes by which batches name code.
#pragma once

#include <cstdint>
#include <string_view>

namespace frametap {

// Stands for whatever a limit left out: pruned call paths, the outer part of a very deep stack,
// and functions past a process's limit. It needs no definition.
inline constexpr uint64_t kOtherFunctionId = 1;
inline constexpr std::string_view kOtherFunctionName = "(other)";

// FNV-1a over the fields. Ids are stored, so this must never change.
constexpr uint64_t FunctionId(std::string_view name, std::string_view file, uint32_t first_line,
                              uint32_t kind) {
  uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&hash](uint64_t unit) { hash = (hash ^ unit) * 0x100000001b3; };
  for (const std::string_view text : {name, file}) {
    for (const char byte : text) mix(static_cast<unsigned char>(byte));
    mix(0x100);  // No byte has this value, so the fields cannot run together.
  }
  mix(first_line);
  mix(kind);
  return hash > kOtherFunctionId ? hash : hash + 2;
}

}  // namespace frametap
