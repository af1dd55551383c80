// Refuses the requests that another site could have a browser make, and those too large to read.
#pragma once

#include <httplib.h>

#include <optional>
#include <string>

namespace frametap::http {

inline constexpr size_t kMaxRequestBytes = size_t{1} << 20;

struct Refusal {
  int http_status;
  std::string message;
};

// Looks at the headers alone, so call it before the body is read.
std::optional<Refusal> Screen(const httplib::Request& request, bool has_tls);

// For every response.
httplib::Headers SafetyHeaders();

}  // namespace frametap::http
