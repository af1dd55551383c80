#pragma once

#include <grpcpp/channel.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "proto/wire/credentials.h"

namespace frametap {

// How often each end checks that a silent connection is alive, and how long it waits to hear.
inline constexpr int kKeepaliveMs = 20'000;

// A channel to `collector`: `unix:PATH`, `HOST:PORT`, or empty for the local one, which this does
// not start and which takes no credentials. It connects on first use, and after a failure tries
// again within a second. The files are read now.
//
// Every call carries the token. TCP has TLS, except on loopback with no TLS file named.
absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const std::string& collector,
                                                           const Credentials& credentials = {});

bool UsesTls(const std::string& collector, const Credentials& credentials);

// What to check when a call to a collector that is not the local one gives UNAVAILABLE.
std::string AdviceOnOutage(const std::string& collector, const Credentials& credentials,
                           const std::string& message);

// gRPC shuts down with its last channel or server, which blocks for up to ten seconds if a write
// ever had to wait. After this it stays up until the process exits. OpenChannel() calls it.
void KeepGrpcRunning();

}  // namespace frametap
