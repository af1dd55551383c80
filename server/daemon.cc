#include "server/daemon.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "proto/host/home.h"
#include "proto/wire/local_collector.h"
#include "proto/wire/status.h"
#include "server/ingest/log.h"
#include "server/rpc/server.h"
#include "server/store/sqlite/sqlite_store.h"

namespace frametap {
namespace {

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

}  // namespace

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

}  // namespace frametap
