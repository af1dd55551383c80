#include "proto/wire/local_collector.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/host/home.h"
#include "proto/host/spawn.h"
#include "proto/wire/status.h"

namespace frametap {
namespace {

constexpr std::string_view kCollectorLockFile = "collector.lock";
constexpr std::string_view kStarterLockFile = "starter.lock";
constexpr absl::Duration kPatience = absl::Seconds(30);
constexpr absl::Duration kPollInterval = absl::Milliseconds(5);

absl::StatusOr<Descriptor> OpenLock(std::string_view name) {
  if (const std::string problem = PrepareHome(); !problem.empty()) {
    return absl::FailedPreconditionError(problem);
  }
  const std::string path = HomeFile(name);
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (file.get() < 0) return absl::ErrnoToStatus(errno, "cannot open " + path);
  return file;
}

// The pid is zero if the holder is in a pid namespace that this process cannot see.
std::optional<pid_t> Holder(const Descriptor& lock) {
  struct flock range = {.l_type = F_WRLCK};
  if (fcntl(lock.get(), F_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
  return range.l_pid;
}

// Reads what comes first. Empty at the end of the data, or if nothing comes within `patience`.
std::string Receive(const Descriptor& source, absl::Duration patience) {
  pollfd readable{.fd = source.get(), .events = POLLIN};
  const auto timeout_ms = static_cast<int>(absl::ToInt64Milliseconds(patience));
  if (TEMP_FAILURE_RETRY(poll(&readable, 1, timeout_ms)) <= 0) return "";
  std::string text(PIPE_BUF, '\0');
  text.resize(std::max<ssize_t>(read(source.get(), text.data(), text.size()), 0));
  return text;
}

// Connecting proves too little: the socket of a killed collector accepts until it has been closed.
bool CollectorAnswers() {
  constexpr std::string_view kHttp2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  HomeSocketPath().copy(address.sun_path, sizeof address.sun_path - 1);
  return connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
         send(probe.get(), kHttp2Preface.data(), kHttp2Preface.size(), MSG_NOSIGNAL) > 0 &&
         !Receive(probe, absl::Seconds(1)).empty();
}

absl::Status StartCollector() {
  std::error_code error;
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("frametap-collector");
  if (!std::filesystem::exists(program, error)) {
    return absl::UnavailableError("no local collector runs, and there is no " + program +
                                  " to start. `frametap ps` starts one");
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot make a pipe");
  const Descriptor report(ends[0]);
  const int failure =
      SpawnDetached({program, kDetachedFlag, "--home", HomePath()}, Descriptor(ends[1]).get());
  if (failure != 0) return absl::ErrnoToStatus(failure, "cannot start " + program);

  std::string text = Receive(report, kPatience);
  if (text == kCollectorReady) return absl::OkStatus();
  if (text.empty()) text = "it gave no reason. Run `frametapd` to see why";
  return absl::UnavailableError("the local collector did not start: " + text);
}

}  // namespace

absl::Status EnsureLocalCollector() {
  FRAMETAP_ASSIGN(const Descriptor collector_lock, OpenLock(kCollectorLockFile));
  FRAMETAP_ASSIGN(const Descriptor starter_lock, OpenLock(kStarterLockFile));
  const absl::Time deadline = absl::Now() + kPatience;
  while (!CollectorAnswers()) {
    // A collector that holds its lock and does not answer is on its way up or down.
    if (flock(starter_lock.get(), LOCK_EX | LOCK_NB) == 0 && !Holder(collector_lock)) {
      return StartCollector();
    }
    if (absl::Now() > deadline) {
      return absl::UnavailableError(absl::StrCat("the local collector does not answer. See ",
                                                 HomeFile(kCollectorLogFile),
                                                 ", then run `frametap stop`"));
    }
    absl::SleepFor(kPollInterval);
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> StopLocalCollector() {
  FRAMETAP_ASSIGN(const Descriptor lock, OpenLock(kCollectorLockFile));
  const std::optional<pid_t> pid = Holder(lock);
  if (!pid) return false;
  if (*pid <= 0) {
    return absl::FailedPreconditionError(
        "the collector runs in another container. Run `frametap stop` there");
  }
  if (kill(*pid, SIGTERM) != 0 && errno != ESRCH) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot signal the collector, pid ", *pid));
  }
  const absl::Time deadline = absl::Now() + kPatience;
  while (Holder(lock) == pid) {
    if (absl::Now() > deadline) {
      return absl::DeadlineExceededError(absl::StrCat("the collector does not stop. `kill -KILL ",
                                                      *pid, "` ends it with no loss of data"));
    }
    absl::SleepFor(kPollInterval);
  }
  return true;
}

absl::StatusOr<Descriptor> ClaimHome() {
  FRAMETAP_ASSIGN(Descriptor lock, OpenLock(kCollectorLockFile));
  struct flock range = {.l_type = F_WRLCK};
  if (fcntl(lock.get(), F_SETLK, &range) == 0) return lock;
  if (errno != EAGAIN && errno != EACCES) {
    return absl::ErrnoToStatus(errno, "cannot lock " + HomeFile(kCollectorLockFile));
  }
  return absl::AlreadyExistsError(
      absl::StrCat("a collector, pid ", Holder(lock).value_or(0), ", already serves ", HomePath(),
                   ". Run `frametap stop`, or set ", kHomeVariable, " to another folder"));
}

}  // namespace frametap
