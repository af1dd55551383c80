#include "server/http/guard.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "proto/wire/address.h"

namespace frametap::http {
namespace {

// A site can point its own name at 127.0.0.1, and its pages are then of our origin. Only `Host`
// tells. Any port will do, since a tunnel may change it. Under TLS the certificate stops this.
bool NamesLoopback(const std::string& host) {
  const size_t colon = host.rfind(':');
  uint32_t port = 0;
  const bool has_port =
      colon != std::string::npos && absl::SimpleAtoi(host.substr(colon + 1), &port);
  return IsLoopbackAddress(absl::AsciiStrToLower(has_port ? host : host + ":80"));
}

// Browsers set these two, and pages cannot. Another port of this host is another origin.
bool IsCrossOrigin(const httplib::Request& request, bool has_tls) {
  if (request.has_header("Sec-Fetch-Site")) {
    return request.get_header_value("Sec-Fetch-Site") != "same-origin";
  }
  const std::string ours = (has_tls ? "https://" : "http://") + request.get_header_value("Host");
  return request.has_header("Origin") && request.get_header_value("Origin") != ours;
}

std::optional<Refusal> ScreenBody(const httplib::Request& request) {
  // No form can send this type, and no other site's script without asking first.
  if (!absl::StartsWithIgnoreCase(request.get_header_value("Content-Type"), "application/json")) {
    return Refusal{415, "send the request as JSON, with `Content-Type: application/json`"};
  }
  // The library would read a chunked or compressed body whole, whatever its size.
  uint64_t bytes = 0;
  if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding") ||
      !absl::SimpleAtoi(request.get_header_value("Content-Length"), &bytes)) {
    return Refusal{411, "send the request uncompressed, with a Content-Length"};
  }
  if (bytes > kMaxRequestBytes) return Refusal{413, "a request may have at most 1 MB"};
  return std::nullopt;
}

}  // namespace

std::optional<Refusal> Screen(const httplib::Request& request, bool has_tls) {
  if (!has_tls && !NamesLoopback(request.get_header_value("Host"))) {
    return Refusal{403, "without TLS, the dashboard answers only as localhost, 127.0.0.1 or [::1]"};
  }
  // These change nothing and bring no credential by themselves, and links from elsewhere must work.
  if (request.method == "GET" || request.method == "HEAD") return std::nullopt;
  if (IsCrossOrigin(request, has_tls)) return Refusal{403, "requests from other sites are refused"};
  if (request.method != "POST") return Refusal{405, "call an RPC with POST"};
  return ScreenBody(request);
}

httplib::Headers SafetyHeaders() {
  return {
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
       "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
       "require-trusted-types-for 'script'; trusted-types 'none'"},
      {"Cache-Control", "no-store"},
      {"Cross-Origin-Opener-Policy", "same-origin"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "no-referrer"},
      {"X-Content-Type-Options", "nosniff"},
  };
}

}  // namespace frametap::http
