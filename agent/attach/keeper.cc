#include "agent/attach/keeper.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/host/spawn.h"

namespace frametap::attach {
namespace {

// Longer than an agent ever waits before it looks for a new uplink.
constexpr int kLongestWaitMs = 90'000;

}  // namespace

void KeepUplink(const Strings& uplink) {
  const std::vector<char*> argv = ArgumentVector(uplink);
  int status = 0;
  do {
    listen(kPassedDescriptor, SOMAXCONN);  // Agents see a new pid, and know that the uplink died.
    pollfd knock{.fd = kPassedDescriptor, .events = POLLIN | POLLRDHUP};
    pid_t child = 0;
    if (poll(&knock, 1, kLongestWaitMs) <= 0 || knock.revents != POLLIN ||
        posix_spawn(&child, argv[0], nullptr, nullptr, argv.data(), environ) != 0 ||
        waitpid(child, &status, 0) != child) {
      return;
    }
    if (WIFSIGNALED(status)) usleep(200'000);  // In case it dies at every start.
  } while (WIFSIGNALED(status));
}

}  // namespace frametap::attach
