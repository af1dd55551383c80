// frametap-uplink COLLECTOR HOME BACKLOG_BYTES TOKEN_FILE TLS_CA TLS_CERT TLS_KEY, with a listening
// socket as kPassedDescriptor.
// An agent starts it. It leaves when its last process has gone and its data is delivered.
#include <fcntl.h>
#include <poll.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "absl/strings/numbers.h"
#include "agent/uplink/backlog.h"
#include "agent/uplink/sender.h"
#include "agent/uplink/sessions.h"
#include "proto/host/home.h"
#include "proto/host/spawn.h"

namespace frametap::uplink {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kPoll = std::chrono::milliseconds(250);
// How long it waits for a collector that is down, once its processes have gone.
constexpr auto kLongestLinger = std::chrono::minutes(10);
// The same after SIGTERM. A service manager waits for the uplink before it restarts the service.
constexpr auto kLingerWhenTerminated = std::chrono::seconds(2);

std::atomic<bool> terminated = false;

void PrepareProcess(const char* home) {
  setenv(kHomeVariable, home, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread so far.
  // A service manager signals the whole group. The uplink outlasts the service, to send its end.
  for (const int signal : {SIGINT, SIGHUP, SIGPIPE}) std::signal(signal, SIG_IGN);
  std::signal(SIGTERM, [](int /*signal*/) { terminated = true; });
  RaiseDescriptorLimit();
  fcntl(kPassedDescriptor, F_SETFD, FD_CLOEXEC);
  listen(kPassedDescriptor, SOMAXCONN);  // From now on agents see our pid as the peer's.

  // With a remote collector there may be no home, and then there is no log.
  if (!PrepareHome().empty()) return;
  try {
    spdlog::set_default_logger(
        spdlog::rotating_logger_mt("uplink", HomeFile(kUplinkLogFile), 1 << 20, 1));
    spdlog::set_pattern("%Y-%m-%dT%H:%M:%S%z %P %l: %v");  // `frametap doctor` reads this.
    spdlog::flush_on(spdlog::level::info);
  } catch (const spdlog::spdlog_ex&) {  // NOLINT(bugprone-empty-catch)
  }
}

void AcceptWaiting(const Descriptor& listener, Sessions& sessions) {
  while (Descriptor connection{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    sessions.Start(std::move(connection));
  }
}

// Whether there is nothing left to wait for.
class Exit {
 public:
  Exit(Sessions& sessions, Backlog& backlog, bool local)
      : sessions_(sessions), backlog_(backlog), local_(local) {}

  bool IsDue() {
    if (!sessions_.IsEmpty()) {
      last_busy_ = Clock::now();
      return false;
    }
    // No collector will ever come to a home that has been deleted.
    return backlog_.IsEmpty() ||
           Clock::now() - last_busy_ > (terminated ? kLingerWhenTerminated : kLongestLinger) ||
           (local_ && access(HomePath().c_str(), F_OK) != 0);
  }

 private:
  Sessions& sessions_;
  Backlog& backlog_;
  bool local_;
  Clock::time_point last_busy_ = Clock::now();
};

[[noreturn]] void Run(const std::string& collector, const Credentials& credentials,
                      size_t backlog_bytes) {
  Backlog backlog(backlog_bytes);
  Sessions sessions(backlog);
  std::thread([&] {
    SendForever(collector, credentials, backlog,
                [&](const v1::Command& command) { sessions.Route(command); });
  }).detach();

  Exit exit(sessions, backlog, collector.empty());
  {
    const Descriptor listener(kPassedDescriptor);
    do {
      pollfd waiting{.fd = listener.get(), .events = POLLIN};
      poll(&waiting, 1, kPoll.count());
      AcceptWaiting(listener, sessions);
    } while (!exit.IsDue());
    // Agents are refused from here on and start another uplink, but one may have just got in.
    shutdown(listener.get(), SHUT_RD);
    AcceptWaiting(listener, sessions);
  }
  while (!exit.IsDue()) std::this_thread::sleep_for(kPoll);
  if (!backlog.IsEmpty()) spdlog::error("leaving with batches that no collector took");
  std::_Exit(0);  // The sender's thread never ends.
}

}  // namespace
}  // namespace frametap::uplink

int main(int count, char** arguments) {
  size_t backlog_bytes = 0;
  if (count != 8 || !absl::SimpleAtoi(arguments[3], &backlog_bytes)) {
    std::fputs("frametap-uplink is started by the agent; try `frametap run -- COMMAND`.\n", stderr);
    return 2;
  }
  frametap::uplink::PrepareProcess(arguments[2]);
  frametap::uplink::Run(arguments[1], {arguments[4], arguments[5], arguments[6], arguments[7]},
                        backlog_bytes);
}
