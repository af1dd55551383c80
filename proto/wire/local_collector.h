// The life of the one collector that serves a home (see host/home.h).
//
// The collector holds a lock in the home for as long as it lives. The kernel releases it even after
// SIGKILL, so the lock, and not the socket's file, says whether a collector is there.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "proto/host/descriptor.h"

namespace frametap {

// With this flag, a collector logs to the home, and writes `kCollectorReady` or the cause of its
// failure to kPassedDescriptor.
inline constexpr const char* kDetachedFlag = "--detached";
inline constexpr std::string_view kCollectorReady = "ready";

// Starts `frametap-collector`, from this executable's folder, unless one serves the home already.
// Returns once it accepts connections. Any number of processes may call this at once.
absl::Status EnsureLocalCollector();

// Stops the home's collector and waits until it has gone. Returns whether there was one.
absl::StatusOr<bool> StopLocalCollector();

// For the collector itself: the home is this process's while the result stays open.
absl::StatusOr<Descriptor> ClaimHome();

}  // namespace frametap
