#include "agent/buffer/handover.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace frametap::buffer {
namespace {

constexpr size_t kMaxOptionsBytes = size_t{256} << 10;
constexpr std::string_view kGuestPrefix = "frametap-guest-";

// Makes a socket, and binds or connects it.
Descriptor SocketAt(std::string_view name, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return {};
  }
  Descriptor made(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // A path has a NUL after it, and an abstract name before it.
  const size_t length = name.copy(&address.sun_path[name.starts_with('/') ? 0 : 1], name.size());
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  if (made && attach(made.get(), reinterpret_cast<sockaddr*>(&address), size) == 0) return made;
  return {};
}

// The listener's address, which this end chose or connected to.
sockaddr_un AddressOf(const Descriptor& connection) {
  sockaddr_un address{};
  for (const auto ask : {getsockname, getpeername}) {
    socklen_t size = sizeof address - 1;
    ask(connection.get(), reinterpret_cast<sockaddr*>(&address), &size);
    if (address.sun_path[1] != '\0') break;
  }
  return address;
}

std::string UserMark(uid_t user) { return "[" + std::to_string(user) + "]"; }

bool IsTrusted(uid_t user, const Descriptor& connection) {
  if (user == geteuid()) return true;
  const sockaddr_un address = AddressOf(connection);
  if (address.sun_path[0] == '/') return true;
  const std::string name = &address.sun_path[1];
  return IsGuestName(name) && name.contains(UserMark(user));
}

// A message with room for one descriptor.
struct Envelope {
  Envelope(const char* text, size_t size) : content{const_cast<char*>(text), size} {}

  iovec content;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &content,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

}  // namespace

Descriptor ListenAt(std::string_view name) {
  Descriptor listener = SocketAt(name, bind);
  if (listener && listen(listener.get(), SOMAXCONN) == 0) return listener;
  return {};
}

Descriptor ConnectTo(std::string_view name) { return SocketAt(name, connect); }

std::string GuestName(uid_t guest, uint64_t random) {
  return std::string(kGuestPrefix) + UserMark(geteuid()) + UserMark(guest) + std::to_string(random);
}

bool IsGuestName(std::string_view name) { return name.starts_with(kGuestPrefix); }

std::optional<std::string> SidecarPath(std::string_view address) {
  if (!address.starts_with("unix:/")) return std::nullopt;
  return std::string(address.substr(address.find('/')));
}

std::optional<pid_t> TrustedPeer(const Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      !IsTrusted(peer.uid, connection)) {
    return std::nullopt;
  }
  return peer.pid;
}

Strings UplinkCommand(const std::string& program, const Options& options, const std::string& home) {
  return {program,
          options.collector,
          home,
          std::to_string(options.backlog),
          options.token_file,
          options.tls_ca,
          options.tls_cert,
          options.tls_key};
}

bool SendHandover(const Descriptor& connection, const Handover& handover) {
  // With its NUL, since an empty message reads like a closed connection.
  Envelope envelope(handover.options.c_str(), handover.options.size() + 1);
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.message);
  *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int memory = handover.memory.get();
  std::memcpy(CMSG_DATA(rights), &memory, sizeof memory);
  return sendmsg(connection.get(), &envelope.message, MSG_NOSIGNAL) > 0;
}

std::optional<Handover> ReceiveHandover(const Descriptor& connection) {
  std::string text(kMaxOptionsBytes, '\0');
  Envelope envelope(text.data(), text.size());
  const ssize_t size = recvmsg(connection.get(), &envelope.message, MSG_CMSG_CLOEXEC);
  const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&envelope.message) : nullptr;
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return std::nullopt;
  int memory = -1;
  std::memcpy(&memory, CMSG_DATA(rights), sizeof memory);
  return Handover{Descriptor(memory), text.substr(0, size - 1)};
}

}  // namespace frametap::buffer
