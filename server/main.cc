#include <sys/stat.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "proto/host/descriptor.h"
#include "proto/host/home.h"
#include "proto/host/spawn.h"
#include "proto/wire/local_collector.h"
#include "proto/wire/status.h"
#include "server/ingest/log.h"
#include "server/rpc/listen_address.h"
#include "server/rpc/server.h"
#include "server/store/sqlite/sqlite_store.h"

namespace frametap {
namespace {

struct DaemonOptions {
  std::string store;                // Empty for the home's.
  std::vector<std::string> listen;  // Beside the home's socket.
  bool log_to_home = false;
};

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

void MaintainUntilStopped(Store& store, StopSignals& signals, const Descriptor& home_lock) {
  const auto interrupt = [&signals] {
    return signals.Await(absl::ZeroDuration()) ? absl::CancelledError() : absl::OkStatus();
  };
  absl::Status last_status;
  while (!signals.Await(absl::Milliseconds(500))) {
    // Nobody could reach or stop a collector whose home is gone.
    if (struct stat lock{}; fstat(home_lock.get(), &lock) == 0 && lock.st_nlink == 0) {
      return LogInfo("the home has been deleted");
    }
    const absl::Status status = store.Maintain(absl::GetCurrentTimeNanos(), interrupt);
    if (!status.ok() && !absl::IsCancelled(status) && status != last_status) {
      LogWarning("cannot build the profile tiers", status);
    }
    last_status = status;
  }
}

// Serves the home until SIGTERM, SIGINT or SIGHUP. No thread may have started yet.
absl::Status RunDaemon(const DaemonOptions& options, const std::function<void()>& on_ready) {
  umask(S_IRWXG | S_IRWXO);  // The store, the log and the sockets are this user's alone.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  StopSignals signals;
  FRAMETAP_ASSIGN(const Descriptor home_lock, ClaimHome());
  FRAMETAP_TRY(OpenLog(options.log_to_home ? HomeFile(kCollectorLogFile) : ""));
  const std::string store_path = options.store.empty() ? HomeFile(kStoreFile) : options.store;
  FRAMETAP_ASSIGN(const std::unique_ptr<Store> store, OpenSqliteStore(store_path));

  std::vector<std::string> addresses = options.listen;
  addresses.push_back("unix:" + HomeSocketPath());  // gRPC replaces a socket that was left behind.
  FRAMETAP_ASSIGN(const std::unique_ptr<RpcServer> server, RpcServer::Start(*store, addresses));
  addresses.back() = "unix:" + HomeFile(kSocketFile);
  LogInfo(absl::StrCat("version " FRAMETAP_VERSION ", pid ", getpid(), ", serves ", store_path,
                       " at ", absl::StrJoin(addresses, ", ")));
  on_ready();

  MaintainUntilStopped(*store, signals, home_lock);
  LogInfo("stopping");
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  CLI::App app("Frametap's collector: stores what agents send, and answers queries.", "frametapd");
  app.footer(
      "Example:\n  frametapd --listen 127.0.0.1:7477 --store /var/lib/frametap/store.sqlite");
  app.set_version_flag("--version", "frametapd " FRAMETAP_VERSION);
  DaemonOptions options;
  std::string home;
  app.add_option("--listen", options.listen,
                 "Also listen on unix:PATH, or on a loopback HOST:PORT, which every user of this "
                 "host can reach. May be repeated")
      ->type_name("ADDRESS")
      ->check([](const std::string& address) {
        return std::string(CheckListenAddress(address).message());
      });
  app.add_option("--store", options.store, "The SQLite file. Default: store.sqlite in the home")
      ->type_name("FILE");
  app.add_option("--home", home, "The folder to serve. Default: FRAMETAP_HOME")->type_name("DIR");
  app.add_flag(kDetachedFlag, options.log_to_home)->group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!home.empty()) setenv(kHomeVariable, home.c_str(), 1);
  // SQLite gives names such as `:memory:` a meaning of their own.
  if (!options.store.empty()) options.store = std::filesystem::absolute(options.store);

  Descriptor starter(options.log_to_home ? kPassedDescriptor : -1);
  const auto tell_starter = [&starter](std::string_view text) {
    // If the starter has gone, nobody needs to know.
    if (starter) std::ignore = write(starter.get(), text.data(), text.size());
    starter = Descriptor();
  };
  const absl::Status status = RunDaemon(options, [&] { tell_starter(kCollectorReady); });
  if (status.ok()) return 0;
  tell_starter(std::string(status.message()));
  std::cerr << "frametapd: " << status.message() << '\n';
  return 1;
}

}  // namespace
}  // namespace frametap

int main(int argc, char** argv) { return frametap::Main(argc, argv); }
