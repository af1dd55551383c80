#pragma once

#include <string_view>

namespace frametap {

// Holds the token to show a collector, unless the `token_file` option names a file with one. It is
// no option, since options are shown and passed on.
inline constexpr const char* kTokenVariable = "FRAMETAP_TOKEN";

// Every token starts with this, so redaction knows one under any name.
inline constexpr std::string_view kTokenPrefix = "sk-frametap-";

}  // namespace frametap
