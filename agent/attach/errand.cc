#include "agent/attach/errand.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "agent/attach/injection.h"
#include "agent/attach/stub.h"
#include "agent/buffer/handover.h"
#include "proto/model/ascii.h"
#include "proto/wire/status.h"

namespace frametap::attach {
namespace {

using Clock = std::chrono::steady_clock;

std::string MailboxWith(const Interpreter& interpreter, std::string_view reply_name,
                        std::string_view cargo, std::string_view source) {
  constexpr size_t kHeadBytes = offsetof(Mailbox, reply) + kReplyBytes;
  Mailbox head{.total_bytes = kHeadBytes + cargo.size() + source.size() + 1,
               .functions = interpreter.functions,
               .script_offset = kHeadBytes + cargo.size(),
               .reply_address = {.sun_family = AF_UNIX}};
  head.address_bytes = offsetof(sockaddr_un, sun_path) + 1 +
                       reply_name.copy(&head.reply_address.sun_path[1], reply_name.size());
  std::string bytes(reinterpret_cast<const char*>(&head), kHeadBytes);
  return bytes.append(cargo).append(source).append(1, '\0');
}

bool IsReadable(const Descriptor& socket, int patience_ms) {
  pollfd readable{.fd = socket.get(), .events = POLLIN};
  return poll(&readable, 1, patience_ms) > 0;
}

absl::StatusOr<std::string> AwaitReply(const Process& process, const Descriptor& listener) {
  for (const auto deadline = Clock::now() + kPatience; Clock::now() < deadline;) {
    if (!IsReadable(listener, 50)) {
      if (process.HasEnded()) return absl::NotFoundError("it has ended, or called exec");
      continue;
    }
    const Descriptor connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    std::array<char, kReplyBytes + 1> reply{};
    if (buffer::TrustedPeer(connection) == process.pid() &&
        IsReadable(connection, kPatience.count() * 1000) &&
        recv(connection.get(), reply.data(), kReplyBytes, 0) > 0) {
      return reply.data();
    }
  }
  return absl::DeadlineExceededError(absl::StrCat(
      "it did not answer in ", kPatience.count(),
      " s, most likely since native code holds the GIL. This may still take effect when the GIL is "
      "released: see `frametap ps`"));
}

}  // namespace

absl::StatusOr<GuestSocket> GuestSocket::For(const Process& process) {
  std::random_device random;
  GuestSocket socket{buffer::GuestName(process.user(), uint64_t{random()} << 32 | random())};
  int error = 0;
  // A socket stays in the namespace that it was made in, and only this thread goes there.
  std::thread([&] {
    const Descriptor space(open(ProcPath(process.pid(), "ns/net").c_str(), O_RDONLY | O_CLOEXEC));
    if (process.Shares("net") || setns(space.get(), CLONE_NEWNET) == 0) {
      socket.listener = buffer::ListenAt(socket.name);
    }
    error = errno;
  }).join();
  if (socket.listener) return socket;
  return absl::PermissionDeniedError(
      absl::StrCat("cannot listen in its network namespace: ", std::strerror(error),
                   ". Run this as root on the host, or inside its container"));
}

absl::StatusOr<std::string> RunErrand(const Process& process, const Interpreter& interpreter,
                                      std::string_view script, std::string_view arguments,
                                      std::string_view cargo) {
  FRAMETAP_ASSIGN(const GuestSocket socket, GuestSocket::For(process));
  const std::string source = absl::StrCat(std::string(script), "\nserve(mailbox, ", kReplyBytes,
                                          ", ", cargo.size(), ", ", std::string(arguments), ")\n");
  FRAMETAP_TRY(Inject(process, interpreter, MailboxWith(interpreter, socket.name, cargo, source)));
  FRAMETAP_ASSIGN(const std::string reply, AwaitReply(process, socket.listener));
  for (const auto deadline = Clock::now() + kPatience;
       process.HasThreadNamed(kStubThreadName) && Clock::now() < deadline;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (reply.empty()) {
    return absl::UnavailableError(
        "its Python is starting or exiting, or an audit hook forbids running code. Try again "
        "later");
  }
  std::string text = ascii::Excerpt(reply.substr(1), kReplyBytes);
  if (reply.starts_with('+')) return text;
  return absl::FailedPreconditionError(text);
}

}  // namespace frametap::attach
