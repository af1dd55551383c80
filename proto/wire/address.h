#pragma once

#include <string_view>

namespace frametap {

bool IsUnixAddress(std::string_view address);

// Whether it is `localhost:PORT`, `127.0.0.1:PORT` or `[::1]:PORT`. Beside Unix sockets, these are
// the only addresses that may go without TLS.
bool IsLoopbackAddress(std::string_view address);

}  // namespace frametap
