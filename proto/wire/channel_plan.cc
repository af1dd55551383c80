#include "proto/wire/channel_plan.h"

#include <grpc/grpc.h>

#include "proto/host/home.h"
#include "proto/model/limits.h"
#include "proto/wire/address.h"
#include "proto/wire/channel.h"
#include "proto/wire/status.h"
#include "proto/wire/tls_files.h"

namespace frametap {
namespace {

std::map<std::string, int> ArgumentsFor(const std::string& address) {
  std::map<std::string, int> arguments = {
      {GRPC_ARG_MAX_SEND_MESSAGE_LENGTH, kMaxMessageBytes},
      {GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kMaxMessageBytes},
      {GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100},
      {GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000},
      // A new channel must not inherit the back-off of an old one to the same address.
      {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},
  };
  // A proxy would see the token of a channel without TLS.
  if (IsUnixAddress(address) || IsLoopbackAddress(address)) {
    arguments[GRPC_ARG_ENABLE_HTTP_PROXY] = 0;
  }
  if (!IsUnixAddress(address)) {
    arguments[GRPC_ARG_KEEPALIVE_TIME_MS] = kKeepaliveMs;
    arguments[GRPC_ARG_KEEPALIVE_TIMEOUT_MS] = kKeepaliveMs;
    arguments[GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA] = 0;
  }
  return arguments;
}

}  // namespace

absl::StatusOr<ChannelPlan> PlanChannel(const std::string& collector,
                                        const Credentials& credentials) {
  ChannelPlan plan{.address = collector, .tls = UsesTls(collector, credentials)};
  if (collector.empty()) {
    if (const std::string problem = PrepareHome(); !problem.empty()) {
      return absl::FailedPreconditionError(problem);
    }
    plan.address = "unix:" + HomeSocketPath();
  } else {
    FRAMETAP_ASSIGN(plan.token, ReadToken(credentials));
  }
  plan.arguments = ArgumentsFor(plan.address);
  if (plan.tls && !credentials.tls_ca.empty()) {
    FRAMETAP_ASSIGN(plan.authorities, ReadAuthorities(credentials.tls_ca));
  }
  if (plan.tls && (!credentials.tls_cert.empty() || !credentials.tls_key.empty())) {
    FRAMETAP_ASSIGN(const KeyPair pair, ReadKeyPair(credentials.tls_cert, credentials.tls_key));
    plan.certificates = pair.certificates;
    plan.key = pair.key;
  }
  return plan;
}

}  // namespace frametap
