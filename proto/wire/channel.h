#pragma once

#include <grpcpp/channel.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace frametap {

// A channel to `collector`: `unix:PATH`, `HOST:PORT`, or empty for the local one, which this does
// not start. It connects on first use, and after a failure tries again within a second.
absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const std::string& collector);

// gRPC shuts down with its last channel or server, which blocks for up to ten seconds if a write
// ever had to wait. After this it stays up until the process exits. OpenChannel() calls it.
void KeepGrpcRunning();

}  // namespace frametap
