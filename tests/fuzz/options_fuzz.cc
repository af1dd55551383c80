// Options that any source accepts must reach a child unchanged, and a refusal must be one line.
#include <array>
#include <cstdlib>

#include "proto/model/option_sources.h"

namespace frametap {
namespace {

void Check(auto read) {
  Settings settings;
  const Problem problem = read(settings);
  if (problem && problem->contains('\n')) std::abort();
  std::string error;
  if (Demangle(settings.Mangle(), &error) != settings.options()) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const OptionSpec& spec = AllOptions()[data[0] % AllOptions().size()];
  const std::string text(data + 1, data + size);
  const std::string variable = spec.Variable() + "=" + text;
  Check([&](Settings& out) { return out.Demangle(text, "fuzz"); });
  Check([&](Settings& out) { return out.Demangle("v1~" + std::string(spec.name) + text, "fuzz"); });
  Check([&](Settings& out) {
    return ReadVariables(std::array<const char*, 2>{variable.c_str()}.data(), out);
  });
  Check([&](Settings& out) { return ReadToml(std::string(spec.name) + text, "fuzz", out); });
  return 0;
}

}  // namespace frametap
