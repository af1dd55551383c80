#include "proto/wire/channel.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>
#include <grpcpp/support/client_interceptor.h>

#include "absl/strings/match.h"
#include "proto/wire/address.h"
#include "proto/wire/channel_plan.h"
#include "proto/wire/status.h"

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

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const std::string& collector,
                                                           const Credentials& credentials) {
  FRAMETAP_ASSIGN(const ChannelPlan plan, PlanChannel(collector, credentials));
  std::vector<std::unique_ptr<hooks::ClientInterceptorFactoryInterface>> interceptors;
  if (!plan.token.empty()) interceptors.push_back(std::make_unique<TokenSender>(plan.token));
  KeepGrpcRunning();
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : plan.arguments) arguments.SetInt(name, value);
  // Spreads clients over the addresses of a name. gRPC before 1.57 takes them in the order given.
  arguments.SetServiceConfigJSON(
      R"({"loadBalancingConfig": [{"pick_first": {"shuffleAddressList": true}}]})");
  const std::shared_ptr<grpc::ChannelCredentials> transport =
      plan.tls ? grpc::SslCredentials({.pem_root_certs = plan.authorities,
                                       .pem_private_key = plan.key,
                                       .pem_cert_chain = plan.certificates})
               : grpc::InsecureChannelCredentials();
  return hooks::CreateCustomChannelWithInterceptors(plan.address, transport, arguments,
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
