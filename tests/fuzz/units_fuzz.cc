// Whatever parses must come back the same from its own format.
#include <cstdlib>

#include "proto/model/units.h"

namespace frametap {
namespace {

void CheckRoundTrip(std::string_view text, auto parse, auto format) {
  const auto value = parse(text);
  if (value && parse(format(*value)) != value) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  CheckRoundTrip(text, ParseDuration, FormatDuration);
  CheckRoundTrip(text, ParseSize, FormatSize);
  CheckRoundTrip(text, ParseShare, FormatShare);
  CheckRoundTrip(text, ParseCount, [](uint64_t count) { return std::to_string(count); });
  return 0;
}

}  // namespace frametap
