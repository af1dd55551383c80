#include "server/rpc/gate.h"

#include <grpc/grpc.h>
#include <grpcpp/security/auth_metadata_processor.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_interceptor.h>

#include <algorithm>
#include <thread>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "proto/wire/address.h"
#include "proto/wire/status.h"
#include "server/ingest/log.h"
#include "server/ingest/metrics.h"
#include "server/rpc/methods.h"
#include "server/rpc/replies.h"

namespace frametap {
namespace {

namespace hooks = grpc::experimental;
using Metadata = std::multimap<grpc::string_ref, grpc::string_ref>;
using Point = hooks::InterceptionHookPoints;

constexpr size_t kMaxWaitingQueries = 64;
constexpr absl::Duration kLongestWait = absl::Seconds(30);

size_t MaxRunningQueries() { return std::clamp(std::thread::hardware_concurrency(), 4U, 16U); }

std::string_view ValueOf(const Metadata& metadata, const char* key) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) return {};
  return {found->second.data(), found->second.size()};
}

std::string_view TokenIn(const Metadata& metadata) {
  constexpr absl::string_view kScheme = "Bearer ";
  const std::string_view value = ValueOf(metadata, "authorization");
  const bool is_bearer = absl::StartsWithIgnoreCase({value.data(), value.size()}, kScheme);
  return is_bearer ? value.substr(kScheme.size()) : std::string_view();
}

absl::Status Judge(const Method* method, const absl::StatusOr<Caller>& caller) {
  if (method != nullptr && method->kind == Method::kOpen) return absl::OkStatus();
  FRAMETAP_TRY(caller.status());
  if (method == nullptr) {
    return absl::UnimplementedError("this collector, version " FRAMETAP_VERSION
                                    ", gives no role this call. It may need an upgrade");
  }
  return method->role ? caller->Require(*method->role) : absl::OkStatus();
}

absl::Status Admit(const Method* method, const absl::StatusOr<Caller>& caller) {
  absl::Status verdict = Judge(method, caller);
  if (!verdict.ok()) {
    metrics::Add(metrics::Counter::kDenials);
    LogWarning("denied a call", verdict, {{"method", method == nullptr ? "" : method->path}});
  }
  return verdict;
}

}  // namespace

// Runs on a call's headers, before gRPC looks for its handler.
class Gate::TokenCheck final : public grpc::AuthMetadataProcessor {
 public:
  explicit TokenCheck(Access& access) : access_(access) {}

  bool IsBlocking() const override { return false; }

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* /*connection*/,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    return ToGrpc(
        Admit(FindMethod(ValueOf(metadata, ":path")), access_.Identify(TokenIn(metadata))));
  }

 private:
  Access& access_;
};

// Goes with one call, on any listener. An interceptor cannot keep the handler from running, but
// once it has ended the call, the handler finds it cancelled and nothing more is sent.
class Gate::Escort final : public hooks::Interceptor {
 public:
  Escort(Gate& gate, hooks::ServerRpcInfo& call)
      : gate_(gate),
        context_(*call.server_context()),
        method_(FindMethod(call.method())),
        is_stream_(call.type() != hooks::ServerRpcInfo::Type::UNARY) {}

  ~Escort() override {
    LeaveTurnstile();
    if (method_ == nullptr || !caller_.ok()) return;
    metrics::ObserveCall(method_->path.substr(method_->path.rfind('/') + 1), code_,
                         absl::Now() - start_);
  }

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    const auto at = [batch](Point point) { return batch->QueryInterceptionHookPoint(point); };
    if (at(Point::POST_RECV_INITIAL_METADATA)) {
      EndUnless(Begin());
    } else if (at(Point::POST_RECV_MESSAGE) || at(Point::PRE_SEND_MESSAGE)) {
      if (is_stream_ && caller_.ok() && !caller_->IsValid()) {
        EndUnless(absl::UnauthenticatedError("the token has been revoked, or has expired"));
      }
    }
    // From its first message on, a stream goes at its reader's pace, and must not hold up others.
    if (at(Point::PRE_SEND_MESSAGE) || at(Point::PRE_SEND_STATUS)) LeaveTurnstile();
    if (at(Point::PRE_SEND_STATUS) && !ended_) {
      code_ = static_cast<absl::StatusCode>(batch->GetSendStatus().error_code());
    }
    batch->Proceed();
  }

 private:
  absl::Status Begin() {
    caller_ = gate_.CallerOf(context_);
    FRAMETAP_TRY(Admit(method_, caller_));
    if (method_->kind != Method::kHeavy) return absl::OkStatus();
    FRAMETAP_TRY(gate_.turnstile_.Enter(
        std::min(absl::FromChrono(context_.deadline()) - start_, kLongestWait)));
    has_turn_ = true;
    return absl::OkStatus();
  }

  void EndUnless(const absl::Status& status) {
    if (status.ok() || ended_.exchange(true)) return;
    code_ = status.code();
    grpc_call_cancel_with_status(context_.c_call(), static_cast<grpc_status_code>(status.code()),
                                 std::string(status.message()).c_str(), nullptr);
  }

  void LeaveTurnstile() {
    if (has_turn_.exchange(false)) gate_.turnstile_.Leave();
  }

  Gate& gate_;
  grpc::ServerContextBase& context_;
  const Method* const method_;
  const bool is_stream_;  // Only these can go on for long after their token is revoked.
  const absl::Time start_ = absl::Now();
  absl::StatusOr<Caller> caller_;
  // A stream's reads and writes may come at once.
  std::atomic<absl::StatusCode> code_ = absl::StatusCode::kCancelled;
  std::atomic<bool> has_turn_ = false;
  std::atomic<bool> ended_ = false;
};

class Gate::EscortFactory final : public hooks::ServerInterceptorFactoryInterface {
 public:
  explicit EscortFactory(Gate& gate) : gate_(gate) {}

  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* call) override {
    return call->method() == nullptr ? nullptr : new Escort(gate_, *call);
  }

 private:
  Gate& gate_;
};

std::string_view TokenOf(const grpc::ServerContextBase& context) {
  return TokenIn(context.client_metadata());
}

Gate::Gate(Access& access) : access_(access), turnstile_(MaxRunningQueries(), kMaxWaitingQueries) {}

void Gate::Install(grpc::ServerBuilder& builder, const std::string& home_address) {
  builder.AddListeningPort(home_address, grpc::InsecureServerCredentials());
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<EscortFactory>(*this));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

void Gate::Listen(grpc::ServerBuilder& builder, const std::string& address) {
  std::shared_ptr<grpc::ServerCredentials> credentials;
  if (IsUnixAddress(address) || !access_.tls()) {
    // These add nothing to the bytes, and refuse a connection that is not from this host.
    credentials = hooks::LocalServerCredentials(IsUnixAddress(address) ? UDS : LOCAL_TCP);
  } else {
    const ServerTls& tls = *access_.tls();
    grpc::SslServerCredentialsOptions options(
        tls.client_authorities.empty()
            ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
            : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    options.pem_root_certs = tls.client_authorities;
    options.pem_key_cert_pairs.push_back({tls.identity.key, tls.identity.certificates});
    credentials = grpc::SslServerCredentials(options);
  }
  credentials->SetAuthMetadataProcessor(std::make_shared<TokenCheck>(access_));
  builder.AddListeningPort(address, credentials);
}

absl::StatusOr<Caller> Gate::CallerOf(const grpc::ServerContextBase& context) const {
  // No listener but the home's has credentials of this type.
  const std::shared_ptr<const grpc::AuthContext> connection = context.auth_context();
  if (connection != nullptr && connection->FindPropertyValues("transport_security_type") ==
                                   std::vector<grpc::string_ref>{"insecure"}) {
    return access_.Owner();
  }
  std::string peer = context.peer();
  if (IsUnixAddress(peer)) peer = "unix";
  return access_.Identify(TokenIn(context.client_metadata()), std::move(peer));
}

}  // namespace frametap
