#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace grpc {
class Channel;
}

namespace frametap::http {

struct ListenerOptions {
  std::string host;  // A name or an address, without brackets.
  int port = 0;      // Zero means any.
  // Paths. With no certificate there is no TLS, and `host` must be a loopback address.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
};

// An HTTP port with the dashboard's pages, which hold no data, and the gateway to the RPCs.
class Listener {
 public:
  // Calls go to `channel`, which must ask each for a token.
  static absl::StatusOr<std::unique_ptr<Listener>> Start(const ListenerOptions& options,
                                                         std::shared_ptr<grpc::Channel> channel);

  // Cancels the calls under way, and waits for their threads.
  virtual ~Listener() = default;

  virtual int port() const = 0;
};

}  // namespace frametap::http
