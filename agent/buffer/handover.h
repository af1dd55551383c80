// How a process gives its shared memory to an uplink: one message on an abstract Unix socket, with
// the memfd attached and the process's mangled options as its text. Neither end keeps the
// connection. Abstract names are open to every user, so each end checks the other's uid. A
// sidecar's socket has an absolute path for a name instead, and that file's mode decides who gets
// in.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "proto/host/descriptor.h"
#include "proto/model/options.h"

namespace frametap::buffer {

// None of these waits. On failure the descriptor is invalid and errno says why.
Descriptor ListenAt(std::string_view name);
Descriptor ConnectTo(std::string_view name);

// A name under which this user's uplink serves the processes of `guest`, for `frametap attach`.
std::string GuestName(uid_t guest, uint64_t random);
bool IsGuestName(std::string_view name);

// The path in `unix:/PATH`, if the address has that form.
std::optional<std::string> SidecarPath(std::string_view address);

// The pid at the other end, if that is a process of this user or of one in the socket's GuestName,
// or if the socket is a sidecar's. It is zero for a process in a PID namespace that we cannot see.
std::optional<pid_t> TrustedPeer(const Descriptor& connection);

// How to start an uplink, with its listener as kPassedDescriptor.
Strings UplinkCommand(const std::string& program, const Options& options, const std::string& home);

struct Handover {
  Descriptor memory;
  std::string options;
};

// False on failure, with errno set.
bool SendHandover(const Descriptor& connection, const Handover& handover);
// Waits for it, as long as the connection is open.
std::optional<Handover> ReceiveHandover(const Descriptor& connection);

}  // namespace frametap::buffer
