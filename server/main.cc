#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <thread>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "proto/host/descriptor.h"
#include "proto/host/home.h"
#include "proto/host/spawn.h"
#include "proto/wire/address.h"
#include "proto/wire/local_collector.h"
#include "proto/wire/status.h"
#include "server/access/access.h"
#include "server/daemon_options.h"
#include "server/ingest/log.h"
#include "server/ingest/metrics.h"
#include "server/rpc/server.h"
#include "server/store/clickhouse/clickhouse_store.h"
#include "server/store/clickhouse/copy.h"
#include "server/store/sqlite/sqlite_store.h"

namespace frametap {
namespace {

constexpr absl::Duration kExpiryInterval = absl::Seconds(5);
constexpr std::string_view kRetentionFile = "retention";

// Signals that are blocked in every thread, and looked for by this one.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    // A blocked signal arrives even if it is ignored, as SIGHUP is under nohup.
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals_, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  // Whether one has come, or comes within `patience`.
  bool Await(absl::Duration patience) {
    const timespec timeout = absl::ToTimespec(patience);
    return arrived_ = arrived_ || sigtimedwait(&signals_, nullptr, &timeout) > 0;
  }

 private:
  sigset_t signals_{};
  bool arrived_ = false;
};

// As sd_notify(3), whose protocol is stable.
void TellServiceManager(std::string_view state) {
  const char* path = std::getenv("NOTIFY_SOCKET");  // NOLINT(concurrency-mt-unsafe)
  if (path == nullptr) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = std::string_view(path).copy(address.sun_path, sizeof address.sun_path);
  if (path[0] == '@') address.sun_path[0] = '\0';
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.get(), state.data(), state.size(), 0, reinterpret_cast<sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + length);
}

// Logs a failure of repeated work when it begins, and then once a minute.
class Chore {
 public:
  explicit Chore(const char* failure) : failure_(failure) {}

  void Note(const absl::Status& status) {
    if (status.ok() || absl::IsCancelled(status)) return;
    metrics::Add(metrics::Counter::kMaintenanceFailures);
    if (absl::Now() - logged_ < absl::Minutes(1)) return;
    logged_ = absl::Now();
    LogWarning(failure_, status);
  }

 private:
  const char* failure_;
  absl::Time logged_;
};

void ExpireUntilStopped(const std::stop_token& stop, Store& store, const Retention& retention) {
  const auto interrupt = [&stop] {
    return stop.stop_requested() ? absl::CancelledError() : absl::OkStatus();
  };
  Chore expiry("cannot expire data");
  std::mutex mutex;
  std::condition_variable_any never;
  for (std::unique_lock lock(mutex); !stop.stop_requested();) {
    expiry.Note(store.Expire(retention, absl::GetCurrentTimeNanos(), interrupt));
    never.wait_for(lock, stop, absl::ToChronoSeconds(kExpiryInterval), [] { return false; });
  }
}

void MaintainUntilStopped(Store& store, Access& access, StopSignals& signals,
                          const Descriptor& home_lock) {
  const auto interrupt = [&signals] {
    return signals.Await(absl::ZeroDuration()) ? absl::CancelledError() : absl::OkStatus();
  };
  Chore tiers("cannot build the profile tiers");
  while (!signals.Await(absl::Milliseconds(500))) {
    // Nobody could reach or stop a collector whose home is gone.
    if (struct stat lock{}; fstat(home_lock.get(), &lock) == 0 && lock.st_nlink == 0) {
      return LogInfo("the home has been deleted");
    }
    access.Refresh();
    tiers.Note(store.Maintain(absl::GetCurrentTimeNanos(), interrupt));
  }
}

// A collector that starts by itself keeps to what the last one of the home's store was told, or it
// would delete what that one was to keep.
absl::Status ShareRetention(DaemonOptions& options) {
  const std::string path = HomeFile(kRetentionFile);
  Retention& retention = options.retention;
  if (options.log_to_home) {
    if (Retention last; std::ifstream(path) >> last.age_ns >> last.bytes) retention = last;
    return absl::OkStatus();
  }
  std::error_code unused;
  if (!options.store.empty() &&
      !std::filesystem::equivalent(options.store, HomeFile(kStoreFile), unused)) {
    return absl::OkStatus();
  }
  // In place and with a fixed width, so that it works on a full disk.
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const std::string text = absl::StrFormat("%20d %20d\n", retention.age_ns, retention.bytes);
  if (write(file.get(), text.data(), text.size()) > 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write " + path);
}

// Serves the home until SIGTERM, SIGINT or SIGHUP. No thread may have started yet.
absl::Status RunDaemon(DaemonOptions options, const std::function<void()>& on_ready) {
  umask(S_IRWXG | S_IRWXO);  // The store, the log and the sockets are this user's alone.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  RaiseDescriptorLimit();  // Each uplink takes one.
  StopSignals signals;
  FRAMETAP_ASSIGN(const Descriptor home_lock, ClaimHome());
  FRAMETAP_TRY(OpenLog(options.log_to_home ? HomeFile(kCollectorLogFile) : "", options.log_format));
  const std::string store_path = options.store.empty() ? HomeFile(kStoreFile) : options.store;
  FRAMETAP_ASSIGN(const std::unique_ptr<Store> store, options.cluster
                                                          ? OpenClickHouseStore(*options.cluster)
                                                          : OpenSqliteStore(store_path));

  if (const absl::Status status = ShareRetention(options); !status.ok()) {
    LogWarning("cannot note the retention", status);
  }
  FRAMETAP_ASSIGN(const std::unique_ptr<Access> access, Access::Open(options.access, *store));
  FRAMETAP_ASSIGN(
      const std::unique_ptr<RpcServer> server,
      RpcServer::Start(*store, options.retention, *access, options.listen, options.http));
  for (const std::string& address : options.listen) {
    // A token guards it, as it does a port.
    if (IsUnixAddress(address)) chmod(address.substr(address.find(':') + 1).c_str(), 0666);
  }
  LogInfo("serving", {{"version", FRAMETAP_VERSION},
                      {"pid", std::to_string(getpid())},
                      {"store", store_path},
                      {"socket", HomeFile(kSocketFile)},
                      {"listen", absl::StrJoin(options.listen, ",")},
                      {"tls", access->tls() ? "on" : "off"}});
  on_ready();
  TellServiceManager("READY=1");

  const std::jthread reaper(ExpireUntilStopped, std::ref(*store), options.retention);
  MaintainUntilStopped(*store, *access, signals, home_lock);
  LogInfo("stopping");
  TellServiceManager("STOPPING=1");
  return absl::OkStatus();
}

absl::Status Copy(const std::string& path, const clickhouse::Address& address) {
  std::signal(SIGPIPE, SIG_IGN);
  return CopyToClickHouse(std::filesystem::absolute(path), address,
                          [](std::string_view table, uint64_t rows) {
                            std::cout << "Copied " << rows << " " << table << '\n' << std::flush;
                          });
}

int Main(int argc, char** argv) {
  CLI::App app("Frametap's collector: stores what agents send, and answers queries.", "frametapd");
  app.footer(
      "Example:\n  frametapd --store /var/lib/frametap/store.sqlite --keep 30d\n\n"
      "`frametap setup` prints the command for a collector that other hosts can reach.");
  app.set_version_flag("--version", "frametapd " FRAMETAP_VERSION);
  DaemonOptions options;
  DeclareFlags(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!options.home.empty()) setenv(kHomeVariable, options.home.c_str(), 1);
  if (options.access.tokens.empty()) options.access.tokens = HomeFile(kTokenListFile);

  Descriptor starter(options.log_to_home ? kPassedDescriptor : -1);
  const auto tell_starter = [&starter](std::string_view text) {
    // If the starter has gone, nobody needs to know.
    if (starter) std::ignore = write(starter.get(), text.data(), text.size());
    starter = Descriptor();
  };
  absl::Status status = ResolveStore(app, options);
  if (status.ok()) {
    status = options.cluster && !options.copy_from.empty()
                 ? Copy(options.copy_from, *options.cluster)
                 : RunDaemon(options, [&] { tell_starter(kCollectorReady); });
  }
  if (status.ok()) return 0;
  tell_starter(std::string(status.message()));
  std::cerr << "frametapd: " << status.message() << '\n';
  return absl::IsInvalidArgument(status) ? 2 : 1;
}

}  // namespace
}  // namespace frametap

int main(int argc, char** argv) { return frametap::Main(argc, argv); }
