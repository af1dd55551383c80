#pragma once

#include <string>

#include "absl/status/status.h"

namespace frametap {

// Accepts `unix:PATH`, and `HOST:PORT` on a loopback address. With neither TLS nor tokens, anything
// else would let the network read captured values.
absl::Status CheckListenAddress(const std::string& address);

}  // namespace frametap
