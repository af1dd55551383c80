#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace frametap {

class Store;

// The gRPC server: ingest, query and control, with health checks and reflection.
class RpcServer {
 public:
  // `addresses` are in gRPC's form. `store` must outlive the server.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(
      Store& store, const std::vector<std::string>& addresses);

  // Acknowledges the batches that have been read, gives calls a moment to end, and stops.
  virtual ~RpcServer() = default;
};

}  // namespace frametap
