// frametap-uplink COLLECTOR HOME BACKLOG_BYTES TOKEN_FILE TLS_CA TLS_CERT TLS_KEY, with a listening
// socket as kPassedDescriptor.
// An agent starts it. It leaves when its last process has gone and its data is delivered.
//
// frametap-uplink unix:/PATH MANGLED_OPTIONS
// `frametap uplink` starts it as a sidecar, which also waits for SIGTERM before it leaves.
#include <fcntl.h>
#include <poll.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "absl/strings/numbers.h"
#include "agent/buffer/handover.h"
#include "agent/uplink/backlog.h"
#include "agent/uplink/sender.h"
#include "agent/uplink/sessions.h"
#include "agent/uplink/sidecar_socket.h"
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

// `frametap doctor` reads this.
constexpr const char* kLogPattern = "%Y-%m-%dT%H:%M:%S%z %P %l: %v";

std::atomic<bool> terminated = false;

void PrepareProcess() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGTERM, [](int /*signal*/) { terminated = true; });
  RaiseDescriptorLimit();
}

void PrepareForTree(const char* home) {
  setenv(kHomeVariable, home, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread so far.
  // A service manager signals the whole group. The uplink outlasts the service, to send its end.
  for (const int signal : {SIGINT, SIGHUP}) std::signal(signal, SIG_IGN);
  fcntl(kPassedDescriptor, F_SETFD, FD_CLOEXEC);
  listen(kPassedDescriptor, SOMAXCONN);  // From now on agents see our pid as the peer's.

  // With a remote collector there may be no home, and then there is no log.
  if (!PrepareHome().empty()) return;
  try {
    spdlog::set_default_logger(
        spdlog::rotating_logger_mt("uplink", HomeFile(kUplinkLogFile), 1 << 20, 1));
    spdlog::set_pattern(kLogPattern);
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

[[noreturn]] void Run(Descriptor listener, bool is_sidecar, const std::string& collector,
                      const Credentials& credentials, size_t backlog_bytes) {
  Backlog backlog(backlog_bytes);
  Sessions sessions(backlog);
  std::thread([&] {
    SendForever(collector, credentials, backlog,
                [&](const v1::Command& command) { sessions.Route(command); });
  }).detach();

  Exit exit(sessions, backlog, collector.empty());
  do {
    pollfd waiting{.fd = listener.get(), .events = POLLIN};
    poll(&waiting, 1, kPoll.count());
    AcceptWaiting(listener, sessions);
  } while (!exit.IsDue() || (is_sidecar && !terminated));
  // Agents are refused from here on and look for another uplink, but one may have just got in.
  shutdown(listener.get(), SHUT_RD);
  AcceptWaiting(listener, sessions);
  listener = Descriptor();
  while (!exit.IsDue()) std::this_thread::sleep_for(kPoll);
  if (!backlog.IsEmpty()) spdlog::error("leaving with batches that no collector took");
  std::_Exit(0);  // The sender's thread never ends.
}

int RunSidecar(const std::string& path, const Options& options) {
  absl::StatusOr<Descriptor> listener = ListenAsSidecar(path);
  if (!listener.ok()) {
    std::fprintf(stderr, "frametap: %s\n", std::string(listener.status().message()).c_str());
    return 1;
  }
  spdlog::set_default_logger(spdlog::stderr_logger_mt("uplink"));
  spdlog::set_pattern(kLogPattern);
  spdlog::info("serving {}", path);
  Run(*std::move(listener), /*is_sidecar=*/true, options.collector,
      {options.token_file, options.tls_ca, options.tls_cert, options.tls_key}, options.backlog);
}

int Main(int count, char** arguments) {
  PrepareProcess();
  if (std::string error; count == 3) {
    const std::optional<std::string> path = buffer::SidecarPath(arguments[1]);
    const std::optional<Options> options = Demangle(arguments[2], &error);
    if (path && options) return RunSidecar(*path, *options);
  }
  size_t backlog_bytes = 0;
  if (count != 8 || !absl::SimpleAtoi(arguments[3], &backlog_bytes)) {
    std::fputs("frametap-uplink is started by the agent; try `frametap run -- COMMAND`.\n", stderr);
    return 2;
  }
  PrepareForTree(arguments[2]);
  Run(Descriptor(kPassedDescriptor), /*is_sidecar=*/false, arguments[1],
      {arguments[4], arguments[5], arguments[6], arguments[7]}, backlog_bytes);
}

}  // namespace
}  // namespace frametap::uplink

int main(int count, char** arguments) { return frametap::uplink::Main(count, arguments); }
