#include "agent/uplink/sidecar_socket.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "agent/buffer/handover.h"

namespace frametap::uplink {

absl::StatusOr<Descriptor> ListenAsSidecar(const std::string& path) {
  if (struct stat status{}; lstat(path.c_str(), &status) == 0) {
    if (!S_ISSOCK(status.st_mode) || buffer::ConnectTo(path) || errno != ECONNREFUSED) {
      return absl::AlreadyExistsError(path + " is in use, or is no socket: choose another path");
    }
    unlink(path.c_str());
  }
  // Whoever may connect can send data under this uplink's token.
  const mode_t usual = umask(S_IXUSR | S_IXGRP | S_IRWXO);
  Descriptor listener = buffer::ListenAt(path);
  umask(usual);
  if (!listener) return absl::ErrnoToStatus(errno, "cannot listen at " + path);
  return listener;
}

}  // namespace frametap::uplink
