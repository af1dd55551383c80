#include "server/rpc/dashboard_service.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "proto/wire/address.h"
#include "proto/wire/status.h"
#include "server/ingest/log.h"
#include "server/rpc/replies.h"

namespace frametap {
namespace {

constexpr absl::Duration kSessionLife = absl::Hours(12);

}  // namespace

absl::Status DashboardService::Start(std::shared_ptr<grpc::Channel> channel,
                                     const std::string& address) {
  const absl::Cleanup announce = [this] { started_.Notify(); };
  const std::lock_guard lock(mutex_);
  channel_ = std::move(channel);
  if (address.empty()) return absl::OkStatus();
  const size_t colon = address.rfind(':');
  int port = 0;
  if (IsUnixAddress(address) || !absl::SimpleAtoi(address.substr(colon + 1), &port)) {
    return absl::InvalidArgumentError("--http takes HOST:PORT, such as 0.0.0.0:7478");
  }
  FRAMETAP_TRY(access_.CheckListener(address));
  return Listen(address.substr(0, colon), port);
}

void DashboardService::Close() {
  std::unique_lock lock(mutex_);
  channel_.reset();
  const std::unique_ptr<http::Listener> listener = std::move(listener_);
  lock.unlock();  // Its end waits for calls, which may be waiting for the lock.
}

absl::Status DashboardService::Listen(const std::string& host, int port) {
  if (channel_ == nullptr) return absl::UnavailableError("the collector is stopping");
  const AccessFiles& files = access_.files();
  const std::string bare(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  FRAMETAP_ASSIGN(listener_,
                  http::Listener::Start(
                      {bare, port, files.tls_cert, files.tls_key, files.tls_client_ca}, channel_));
  host_ = host;
  LogInfo(absl::StrCat("serves the dashboard at ", host, ":", listener_->port()));
  return absl::OkStatus();
}

absl::StatusOr<std::string> DashboardService::SessionFor(const grpc::ServerContext& context) {
  FRAMETAP_ASSIGN(const Caller caller, gate_.CallerOf(context));
  // If a session could start another, one that leaked would never end.
  if (caller.is_minted()) return std::string(TokenOf(context));
  return access_.Mint(caller, kSessionLife);
}

absl::StatusOr<v1::OpenDashboardResponse> DashboardService::Open(
    const grpc::ServerContext& context, const v1::OpenDashboardRequest& request) {
  FRAMETAP_ASSIGN(const Caller caller, gate_.CallerOf(context));
  if (request.port() > UINT16_MAX) return absl::InvalidArgumentError("a port is at most 65535");
  const auto port = static_cast<int>(request.port());
  started_.WaitForNotification();
  const std::lock_guard lock(mutex_);
  if (listener_ == nullptr) {
    if (!request.start()) {
      return absl::FailedPreconditionError(
          "this collector serves no dashboard. Start frametapd with --http HOST:PORT");
    }
    FRAMETAP_TRY(caller.Require(Role::kAdmin));
    FRAMETAP_TRY(Listen("127.0.0.1", port));
  } else if (port != 0 && port != listener_->port()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the dashboard has port ", listener_->port(),
                     " until the collector stops. Leave out --port"));
  }
  v1::OpenDashboardResponse response;
  if (host_ != "0.0.0.0" && host_ != "[::]") response.set_host(host_);
  response.set_port(listener_->port());
  response.set_tls(access_.tls().has_value());
  FRAMETAP_ASSIGN(*response.mutable_token(), SessionFor(context));
  return response;
}

grpc::Status DashboardService::OpenDashboard(grpc::ServerContext* context,
                                             const v1::OpenDashboardRequest* request,
                                             v1::OpenDashboardResponse* response) {
  return Reply(Open(*context, *request), response);
}

grpc::Status DashboardService::StartSession(grpc::ServerContext* context,
                                            const v1::StartSessionRequest* /*request*/,
                                            v1::StartSessionResponse* response) {
  return Reply(SessionFor(*context), response->mutable_token());
}

grpc::Status DashboardService::EndSession(grpc::ServerContext* context,
                                          const v1::EndSessionRequest* /*request*/,
                                          v1::EndSessionResponse* /*response*/) {
  access_.Withdraw(TokenOf(*context));
  return grpc::Status::OK;
}

}  // namespace frametap
