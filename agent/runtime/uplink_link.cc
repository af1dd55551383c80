#include "agent/runtime/uplink_link.h"

#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "agent/buffer/clock.h"
#include "agent/buffer/handover.h"
#include "proto/host/home.h"
#include "proto/host/spawn.h"
#include "proto/model/option_sources.h"

namespace frametap::runtime {
namespace {

using buffer::kNsPerSecond;

// The uplink beats several times a second.
constexpr int64_t kLeastPatienceNs = kNsPerSecond * 9 / 10;
constexpr int64_t kMostPatienceNs = 60 * kNsPerSecond;
constexpr int64_t kLongestStartNs = 20 * kNsPerSecond;
constexpr int kHandoverTries = 4;

using buffer::NowNs;

uint32_t ChunksIn(uint64_t bytes) { return bytes / buffer::kChunkBytes; }

// Each sidecar makes its socket anew. Its pid would not tell them apart: in a container it is 1.
int64_t BirthNs(const std::string& socket_path) {
  struct stat status{};
  if (stat(socket_path.c_str(), &status) != 0) return 0;
  return status.st_mtim.tv_sec * kNsPerSecond + status.st_mtim.tv_nsec;
}

}  // namespace

uint64_t RandomId() {
  // The clock stands in early in boot, when the kernel has no randomness to give.
  uint64_t id = buffer::Ticks() * 0x9e3779b97f4a7c15 + getpid();
  [[maybe_unused]] const ssize_t got = getrandom(&id, sizeof id, GRND_NONBLOCK);
  return id | 1;
}

UplinkLink::UplinkLink(std::string program, Options options)
    : program_(std::move(program)),
      options_(std::move(options)),
      home_(HomePath()),
      patience_ns_(kLeastPatienceNs) {
  const char* inherited = std::getenv(kUplinkVariable);  // NOLINT(concurrency-mt-unsafe)
  tree_ = inherited != nullptr ? inherited : std::to_string(RandomId());
  if (!buffer::IsGuestName(program_)) sidecar_path_ = buffer::SidecarPath(tree_);
}

// Processes share an uplink only if it would be the same in every way.
std::string UplinkLink::SocketName() const {
  if (buffer::IsGuestName(program_)) return program_;
  std::string traits = tree_;
  for (const std::string& word : {program_, options_.collector, home_, options_.token_file,
                                  options_.tls_ca, options_.tls_cert, options_.tls_key}) {
    traits += '\0' + word;
  }
  return "frametap-" + std::to_string(geteuid()) + "-" +
         std::to_string(std::hash<std::string>()(traits));
}

int UplinkLink::HandOver(Descriptor memory) {
  const buffer::Handover handover{std::move(memory), Mangle(options_)};
  int error = 0;
  // A sibling may be starting an uplink at the same moment, or the old one may be leaving.
  for (int tries = 0; tries < kHandoverTries; ++tries) {
    const Descriptor listener =
        buffer::IsGuestName(program_) ? Descriptor() : buffer::ListenAt(SocketName());
    const Descriptor connection = buffer::ConnectTo(SocketName());
    if (connection && !buffer::TrustedPeer(connection)) {
      tree_ = std::to_string(RandomId());  // Another user has taken the name.
      error = EACCES;
    } else if (!connection || !buffer::SendHandover(connection, handover)) {
      error = errno;
      usleep(1000 << tries);
    } else if (listener) {
      // The message waits in the socket, so the uplink can take its time to start.
      return SpawnDetached(buffer::UplinkCommand(program_, options_, home_), listener.get());
    } else {
      return 0;
    }
  }
  return error;
}

int UplinkLink::HandToSidecar(Descriptor memory) {
  const std::string& path = *sidecar_path_;
  const int64_t birth_ns = BirthNs(path);
  const Descriptor connection = buffer::ConnectTo(path);
  if (connection && buffer::SendHandover(connection, {std::move(memory), Mangle(options_)})) {
    sidecar_birth_ns_ = birth_ns;
    return 0;
  }
  // A sidecar may start late, or be restarting. With no folder for its socket, none is to come.
  const int error = errno;
  sidecar_birth_ns_ = 0;
  if (error == ENOENT) return BirthNs(path.substr(0, path.rfind('/') + 1)) != 0 ? 0 : error;
  return error == ECONNREFUSED || error == EPIPE || error == ECONNRESET || error == EAGAIN ? 0
                                                                                           : error;
}

bool UplinkLink::HasNewSidecar() const {
  return BirthNs(*sidecar_path_) != sidecar_birth_ns_ && buffer::ConnectTo(*sidecar_path_);
}

std::unique_ptr<buffer::Writer> UplinkLink::Connect(buffer::Identity identity, std::string* error) {
  identity.usual_chunks = ChunksIn(options_.BufferBytes());
  Descriptor memory;
  auto writer = buffer::Writer::Create(identity, ChunksIn(options_.BufferBytes(true)), memory);
  if (writer == nullptr) {
    *error = "cannot create shared memory: " + std::generic_category().message(errno);
    return nullptr;
  }
  const int failure =
      sidecar_path_ ? HandToSidecar(std::move(memory)) : HandOver(std::move(memory));
  if (failure != 0) {
    *error = sidecar_path_ ? "cannot reach the uplink at " + tree_ : "cannot start " + program_;
    *error += ": " + std::generic_category().message(failure);
    return nullptr;
  }
  heartbeat_ = 0;
  heartbeat_ns_ = NowNs();
  return writer;
}

bool UplinkLink::HasDied(const buffer::Header& header) {
  const int64_t now_ns = NowNs();
  if (const uint64_t heartbeat = header.reader_heartbeat; heartbeat != heartbeat_) {
    heartbeat_ = heartbeat;
    heartbeat_ns_ = now_ns;
    patience_ns_ = std::max(patience_ns_ - kNsPerSecond, kLeastPatienceNs);
    return false;
  }
  if (now_ns - heartbeat_ns_ < patience_ns_) return false;
  if (sidecar_path_) return HasNewSidecar();

  // One that is only stalled, or slow to start, still holds the name and will read the buffer.
  const Descriptor connection = buffer::ConnectTo(SocketName());
  if (!connection && errno != ECONNREFUSED) return false;
  if (connection) {
    const auto pid = static_cast<pid_t>(header.reader_pid.load());
    if (pid == 0 ? now_ns - heartbeat_ns_ < kLongestStartNs
                 : buffer::TrustedPeer(connection) == pid) {
      return false;
    }
  }
  // Waiting longer each time keeps an uplink that cannot run from being started every second.
  heartbeat_ns_ = now_ns;
  patience_ns_ = std::min(2 * patience_ns_, kMostPatienceNs);
  return true;
}

}  // namespace frametap::runtime
