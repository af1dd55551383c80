#include "proto/wire/address.h"

namespace frametap {

bool IsUnixAddress(std::string_view address) { return address.starts_with("unix:"); }

bool IsLoopbackAddress(std::string_view address) {
  const std::string_view host = address.substr(0, address.rfind(':'));
  return host == "localhost" || host == "127.0.0.1" || host == "[::1]";
}

}  // namespace frametap
