// Whatever parses as a path prints as text that parses back to it.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "proto/model/access_path.h"
#include "proto/model/path_pattern.h"
#include "proto/model/utf8.h"

namespace {

template <typename Path>
void Check(std::string_view text) {
  std::string error;
  const auto path = Path::Parse(text, &error);
  const std::string shown = path ? path->ToString() : error;
  if (!frametap::IsUtf8(shown) || (path && Path::Parse(shown) != path)) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  Check<frametap::AccessPath>(text);
  Check<frametap::PathPattern>(text);
  return 0;
}
