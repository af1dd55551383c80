#include "server/rpc/listen_address.h"

#include <arpa/inet.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"

namespace frametap {
namespace {

bool IsLoopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 &&
          ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

}  // namespace

absl::Status CheckListenAddress(const std::string& address) {
  if (absl::StartsWith(address, "unix:") && address != "unix:") return absl::OkStatus();
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port) ||
      port < 1 || port > 65535) {
    return absl::InvalidArgumentError("'" + address +
                                      "' is not an address. Use unix:PATH or 127.0.0.1:PORT");
  }
  if (IsLoopback(address.substr(0, colon))) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "'" + address +
      "' could be reached from other hosts, and the collector has neither TLS nor tokens. Use "
      "unix:PATH or 127.0.0.1:PORT, and an SSH tunnel from elsewhere");
}

}  // namespace frametap
