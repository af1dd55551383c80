#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "agent/attach/errand.h"
#include "proto/model/settings.h"

namespace frametap::attach {

// Attaches to, or detaches from, the processes of one command. Each call returns a sentence for the
// user. NotFound means that there is no Python, and AlreadyExists that there is nothing to do.
class Attacher {
 public:
  // `settings` beat a process's own, apart from those that add up.
  Attacher(std::filesystem::path package, Settings settings)
      : package_(std::move(package)), settings_(std::move(settings)) {}
  ~Attacher();

  absl::StatusOr<std::string> Attach(pid_t pid);
  absl::StatusOr<std::string> Detach(pid_t pid);

  // After the first Attach, the name that it and all later processes have.
  const std::string& service() const { return settings_.options().service; }

 private:
  struct Uplink {
    GuestSocket socket;
    bool wanted = false;
  };

  absl::StatusOr<Uplink*> UplinkFor(const Process& process);
  std::string Script() const;

  std::filesystem::path package_;
  Settings settings_;
  // By user and network namespace.
  std::map<std::pair<uid_t, std::string>, Uplink> uplinks_;
};

}  // namespace frametap::attach
