#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace grpc {
class Channel;
}

namespace frametap {

class Access;
class Store;
struct Retention;

// The gRPC server: ingest, query, control and admin, with health checks and reflection.
class RpcServer {
 public:
  // Listens on the home's socket, and on `addresses` if `access` allows them. The dashboard is
  // served at `http_address`, or else once asked for. `store` and `access` must outlive the server.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(Store& store, const Retention& retention,
                                                          Access& access,
                                                          const std::vector<std::string>& addresses,
                                                          const std::string& http_address = {});

  // Acknowledges the batches that have been read, gives calls a moment to end, and stops.
  virtual ~RpcServer() = default;

  // For a gateway in this process. Each call on it needs `authorization: Bearer TOKEN`.
  virtual std::shared_ptr<grpc::Channel> InProcessChannel() = 0;
};

}  // namespace frametap
