#include "agent/uplink/process_watch.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/buffer/handover.h"

namespace frametap::uplink {
namespace {

using Stage = Fate::Stage;

// Debian 12's headers have neither SO_PEERPIDFD (Linux 6.5) nor PIDFD_GET_INFO with an exit status
// (Linux 6.15).
constexpr int kPeerPidfd = 77;
struct PidfdInfo {
  uint64_t mask;
  std::array<uint32_t, 13> others;
  int32_t exit_code;
};
constexpr unsigned long kPidfdGetInfo = _IOWR(0xFF, 11, PidfdInfo);
constexpr uint64_t kPidfdInfoExit = 1U << 3;

Descriptor OpenIn(const Descriptor& folder, const std::string& path) {
  return Descriptor(openat(folder.get(), path.c_str(), O_RDONLY | O_CLOEXEC));
}

std::string TextOf(const Descriptor& file) {
  std::string text;
  std::array<char, 4096> piece;
  for (ssize_t size = 0;
       (size = pread(file.get(), piece.data(), piece.size(), std::ssize(text))) > 0;) {
    text.append(piece.data(), size);
  }
  return text;
}

std::optional<uint64_t> OomKillsIn(const Descriptor& file) {
  for (absl::string_view line : absl::StrSplit(TextOf(file), '\n')) {
    uint64_t count = 0;
    if (absl::ConsumePrefix(&line, "oom_kill ") && absl::SimpleAtoi(line, &count)) return count;
  }
  return std::nullopt;
}

Descriptor OpenOomKills(const Descriptor& folder) {
  // A container may have its own cgroup mounted as the root, whatever its path is.
  std::vector<std::string> paths;
  for (const absl::string_view line : absl::StrSplit(TextOf(OpenIn(folder, "cgroup")), '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    for (const std::string& group : {fields[2], std::string()}) {
      if (fields[1] == "memory") {
        paths.push_back("/sys/fs/cgroup/memory" + group + "/memory.oom_control");
      } else if (fields[1].empty()) {
        paths.push_back("/sys/fs/cgroup" + group + "/memory.events");
      }
    }
  }
  paths.emplace_back("/proc/vmstat");
  for (const std::string& path : paths) {
    if (Descriptor file = OpenIn({}, path); OomKillsIn(file)) return file;
  }
  return {};
}

// Once the process has been reaped.
std::optional<int> StatusFromPidfd(const Descriptor& pidfd) {
  PidfdInfo info{.mask = kPidfdInfoExit};
  if (ioctl(pidfd.get(), kPidfdGetInfo, &info) != 0 || (info.mask & kPidfdInfoExit) == 0) {
    return std::nullopt;
  }
  return info.exit_code;
}

// Until it has been reaped.
Fate FateFromProc(const Descriptor& folder) {
  // Numbered as in proc_pid_stat(5).
  constexpr size_t kState = 3;
  constexpr size_t kFlags = 9;
  constexpr size_t kVirtualSize = 23;
  constexpr size_t kExitCode = 52;
  constexpr uint32_t kExitingFlag = 4;

  // The status reads as zero to whoever may not follow this link either.
  char unused = 0;
  const bool permitted = readlinkat(folder.get(), "cwd", &unused, 1) >= 0 || errno != EACCES;
  const std::string text = TextOf(OpenIn(folder, "stat"));
  const std::vector<absl::string_view> fields =
      absl::StrSplit(absl::string_view(text).substr(text.rfind(')') + 1), ' ', absl::SkipEmpty());
  const auto field = [&fields](size_t number) { return fields[number - kState]; };
  uint32_t flags = 0;
  int status = 0;
  if (fields.size() <= kExitCode - kState || !absl::SimpleAtoi(field(kFlags), &flags) ||
      !absl::SimpleAtoi(field(kExitCode), &status)) {
    return {Stage::kGone};
  }
  if ((flags & kExitingFlag) == 0) return {Stage::kLiving};
  // The status is set before the memory goes.
  if (status != 0 || (permitted && field(kVirtualSize) == "0")) return {Stage::kGone, status};
  return {Stage::kDying};
}

}  // namespace

ProcessHandles ProcessHandles::OfPeer(const Descriptor& connection) {
  int pidfd = -1;
  socklen_t size = sizeof pidfd;
  getsockopt(connection.get(), SOL_SOCKET, kPeerPidfd, &pidfd, &size);
  Descriptor folder =
      OpenIn({}, "/proc/" + std::to_string(buffer::TrustedPeer(connection).value_or(0)));
  Descriptor oom_kills = OpenOomKills(folder);
  return {Descriptor(pidfd), std::move(folder), std::move(oom_kills)};
}

ProcessWatch::ProcessWatch(ProcessHandles handles, buffer::Lifeline& lifeline)
    : handles_(std::move(handles)),
      lifeline_(lifeline),
      oom_kills_while_alive_(OomKillsIn(handles_.oom_kills)),
      thread_([this] { Follow(); }) {}

ProcessWatch::~ProcessWatch() {
  stopping_ = true;
  lifeline_.Cut();
  thread_.join();
}

void ProcessWatch::Follow() {
  // The kernel counts a kill before it makes it, so a count holds only once it has been outlived.
  for (auto count = OomKillsIn(handles_.oom_kills); !lifeline_.WaitUntilCut(buffer::kNsPerSecond);
       count = OomKillsIn(handles_.oom_kills)) {
    if (stopping_) return;
    const std::scoped_lock lock(mutex_);
    oom_kills_while_alive_ = count;
  }
  const uint64_t ticks = buffer::Ticks();
  // The main thread may be a moment behind the one that held the line. After an exec it lives on.
  for (auto pause = std::chrono::microseconds(50);
       !stopping_ && pause < std::chrono::milliseconds(5); pause += pause / 4) {
    if (Look().stage == Stage::kGone) break;
    std::this_thread::sleep_for(pause);
  }
  const std::scoped_lock lock(mutex_);
  if (fate_.stage != Stage::kLiving) fate_.ticks = ticks;
}

Fate ProcessWatch::Look() {
  const std::scoped_lock lock(mutex_);
  if (fate_.status) return fate_;
  const Fate seen = FateFromProc(handles_.folder);
  const std::optional<int> reaped = StatusFromPidfd(handles_.pidfd);
  fate_.status = reaped ? reaped : seen.status;
  fate_.stage = reaped ? Stage::kGone : seen.stage;
  fate_.oom_kill = fate_.stage == Stage::kGone && oom_kills_while_alive_ &&
                   OomKillsIn(handles_.oom_kills) > oom_kills_while_alive_;
  return fate_;
}

}  // namespace frametap::uplink
