#include "proto/wire/channel.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>
#include <grpcpp/support/client_interceptor.h>

#include "absl/strings/match.h"
#include "proto/host/home.h"
#include "proto/model/limits.h"
#include "proto/wire/address.h"
#include "proto/wire/status.h"
#include "proto/wire/tls_files.h"

namespace frametap {
namespace {

namespace hooks = grpc::experimental;

// gRPC's own call credentials refuse a channel without TLS, even to a Unix socket.
class TokenSender final : public hooks::Interceptor,
                          public hooks::ClientInterceptorFactoryInterface {
 public:
  explicit TokenSender(std::string token) : token_(std::move(token)) {}

  hooks::Interceptor* CreateClientInterceptor(hooks::ClientRpcInfo* /*call*/) override {
    return new TokenSender(token_);
  }

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            hooks::InterceptionHookPoints::PRE_SEND_INITIAL_METADATA)) {
      batch->GetSendInitialMetadata()->emplace("authorization", "Bearer " + token_);
    }
    batch->Proceed();
  }

 private:
  const std::string token_;
};

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Tls(const Credentials& credentials) {
  grpc::SslCredentialsOptions options;
  if (!credentials.tls_ca.empty()) {
    FRAMETAP_ASSIGN(options.pem_root_certs, ReadAuthorities(credentials.tls_ca));
  }
  if (!credentials.tls_cert.empty() || !credentials.tls_key.empty()) {
    FRAMETAP_ASSIGN(const KeyPair pair, ReadKeyPair(credentials.tls_cert, credentials.tls_key));
    options.pem_cert_chain = pair.certificates;
    options.pem_private_key = pair.key;
  }
  return grpc::SslCredentials(options);
}

grpc::ChannelArguments ArgumentsFor(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxSendMessageSize(kMaxMessageBytes);
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  // A new channel must not inherit the back-off of an old one to the same address.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // A proxy would see the token of a channel without TLS.
  if (IsUnixAddress(address) || IsLoopbackAddress(address)) {
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  }
  if (!IsUnixAddress(address)) {
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  }
  return arguments;
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const std::string& collector,
                                                           const Credentials& credentials) {
  std::string address = collector;
  std::vector<std::unique_ptr<hooks::ClientInterceptorFactoryInterface>> interceptors;
  if (address.empty()) {
    if (const std::string problem = PrepareHome(); !problem.empty()) {
      return absl::FailedPreconditionError(problem);
    }
    address = "unix:" + HomeSocketPath();
  } else {
    FRAMETAP_ASSIGN(const std::string token, ReadToken(credentials));
    if (!token.empty()) interceptors.push_back(std::make_unique<TokenSender>(token));
  }
  KeepGrpcRunning();
  std::shared_ptr<grpc::ChannelCredentials> transport = grpc::InsecureChannelCredentials();
  if (UsesTls(address, credentials)) {
    FRAMETAP_ASSIGN(transport, Tls(credentials));
  }
  return hooks::CreateCustomChannelWithInterceptors(address, transport, ArgumentsFor(address),
                                                    std::move(interceptors));
}

bool UsesTls(const std::string& collector, const Credentials& credentials) {
  if (collector.empty() || IsUnixAddress(collector)) return false;
  return !IsLoopbackAddress(collector) || !credentials.tls_ca.empty() ||
         !credentials.tls_cert.empty() || !credentials.tls_key.empty();
}

// gRPC tells its causes apart only in words.
std::string AdviceOnOutage(const std::string& collector, const Credentials& credentials,
                           const std::string& message) {
  const auto says = [&message](const char* words) { return absl::StrContains(message, words); };
  const bool tls = UsesTls(collector, credentials);
  if (says("Peer name") || says("Hostname")) {
    return "The collector's certificate is not for this name: use one that it was made for";
  }
  if (tls && says("andshake")) {
    return "Check that the collector has TLS, that tls_ca is the CA of its certificate, and that "
           "the certificate has not expired";
  }
  if (!IsUnixAddress(collector) && (says("closed") || says("reset") || says("Broken pipe"))) {
    return tls ? "If the collector has mutual TLS, set tls_cert and tls_key to a pair from its CA"
               : "If the collector has TLS, set tls_ca";
  }
  return "Check the address, and that frametapd runs there";
}

void KeepGrpcRunning() { grpc_init(); }

}  // namespace frametap
