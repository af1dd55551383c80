#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/access/access.h"
#include "server/rpc/turnstile.h"

namespace grpc {
class ServerBuilder;
class ServerContextBase;
}  // namespace grpc

namespace frametap {

// Stands before every handler, so that none has to check anything. It lets a call in if its caller
// has the role that methods.cc gives, ends it if the token is revoked, has heavy queries take
// turns, and counts calls. Thread-safe, and must outlive the server.
class Gate {
 public:
  explicit Gate(Access& access);

  // Adds the home's socket, whose callers have every role.
  void Install(grpc::ServerBuilder& builder, const std::string& home_address);
  // Adds a listener whose callers need a token. A call without one is refused before its request is
  // read.
  void Listen(grpc::ServerBuilder& builder, const std::string& address);

  absl::StatusOr<Caller> CallerOf(const grpc::ServerContextBase& context) const;

 private:
  class TokenCheck;
  class Escort;
  class EscortFactory;

  Access& access_;
  Turnstile turnstile_;
};

// What the caller gave as its token. It lives as long as the call.
std::string_view TokenOf(const grpc::ServerContextBase& context);

}  // namespace frametap
